"""Splitting by accent, decoding the parts, and the recipe with the real recogniser."""

import numpy as np
import pytest
from helpers import ROOT, need, pairs, real_clips, recipe, run, speech, table, write_audio

from isogloss.asr.decoding import parts_of
from isogloss.asr.routing import identify, split_by_accent
from isogloss.asr.sphinx import require_recogniser
from isogloss.asr.words import rate_with_interval, spoken_words
from isogloss.corpora.listing import list_corpus
from isogloss.errors import InputError
from isogloss.features.recording import SHIFT_SECONDS, Recording
from isogloss.inference.model import Answer, Model
from isogloss.io.data_dir import DataDir, faults


class ByLength(Model):
    """Answers by how much speech it was given, which is what the routing decides."""

    sample_rate = 16000

    def __init__(self):
        self.classes = ["../long $(x)", "short"]

    def answer(self, audio):
        seconds = Recording(audio.samples, audio.rate).speech.sum() * SHIFT_SECONDS
        return Answer(self.classes[int(seconds < 4)], 0.9 if seconds > 1.5 else 0.2, {"seconds": seconds})


@pytest.fixture
def data(tmp_path):
    found = DataDir()
    for speaker, lengths in {"a": (3, 4), "b": (3,), "c": (1,), "d": (0,)}.items():
        for number, seconds in enumerate(lengths):
            key, samples = f"{speaker}-{number}", speech(1 + number)[: 16000 * seconds] if seconds else np.zeros(16000)
            found.wav[f"r{key}"] = str(write_audio(tmp_path / f"{key}.wav", samples))
            found.segments[key], found.utt2spk[key], found.text[key] = f"r{key} 0 -1", speaker, "some words"
    found.write(tmp_path / "data")
    (tmp_path / "data/cmvn.scp").write_text("".join(f"{speaker} cmvn.ark:1\n" for speaker in "abcd"))
    (tmp_path / "data/feats.scp").write_text("".join(f"{key} feats.ark:1\n" for key in found.utt2spk))
    return tmp_path / "data"


def test_a_decision_comes_from_the_first_seconds_of_a_speakers_speech(data):
    short, long = identify(ByLength(), DataDir.read(data), [2, 4.5])
    assert abs(short["a"].probabilities["seconds"] - 2) < 0.3 and abs(long["a"].probabilities["seconds"] - 4.5) < 0.3
    assert long["b"].probabilities["seconds"] < 3 and long["d"].label == "no-speech"


def test_parts_are_whole_data_directories_and_decode_with_their_own_models(data, tmp_path):
    model, split = ByLength(), tmp_path / "split it"
    model.classes[0] = "../$(x)"
    split_by_accent(model, data, split, 43, 0.3)
    assert pairs(split / "spk2accent") == {"a": "../$(x)", "b": "short", "c": "unsure", "d": "unsure"}
    assert len(parts := list((split / "parts").glob("*/"))) == 3 and not any(map(faults, parts))
    assert pairs(split / "parts/unsure/cmvn.scp").keys() == {"c", "d"}

    (tmp_path / "models").write_bytes(b"../$(x) my model; touch ran\r\nUnsure plain\r\n")
    decoder = [
        "bash",
        "-c",
        'while read -r key _; do echo "$key $0"; done <"$1/utt2spk" >"$2/text"',
        "{model}",
        "{data}",
        "{dir}",
    ]
    step = [ROOT / "steps/decode_by_accent.sh", split, "models", "out"]
    assert "no line for short" in run(*step, *decoder, cwd=tmp_path).stderr
    words = pairs(tmp_path / "out/text")
    assert words == {
        "a-0": "my model; touch ran",
        "a-1": "my model; touch ran",
        "b-0": "plain",
        "c-0": "plain",
        "d-0": "plain",
    }
    assert "did not write" in run(*step, "true", "{data}", cwd=tmp_path, ok=False).stderr
    assert "decode.1.log" in run(*step, "false", "{data}", cwd=tmp_path, ok=False).stderr.replace("2.log", "1.log")
    assert "would be replaced" in run(*step[:3], data, *decoder, cwd=tmp_path, ok=False).stderr
    assert pairs(tmp_path / "out/text") == words and not (tmp_path / "ran").exists()


def test_words_and_intervals():
    assert spoken_words("Don\N{RIGHT SINGLE QUOTATION MARK}t [cough] go,  'Bob'-BOB!") == "don't go bob bob"
    rng, words = np.random.default_rng(0), np.full(12, 60)
    speakers = np.arange(12) // 2
    found = [rate_with_interval(rng.binomial(words, rng.beta(4, 6, 6)[speakers]), words, speakers) for _ in range(1000)]
    assert 0.93 <= np.mean([low <= 40 <= high for _, low, high in found]) < 0.98
    rate, low, high = rate_with_interval(words // 2, words, speakers)
    assert low < rate == 50 < high


def test_abi1_transcripts_on_a_generated_tree(tmp_path):
    folder = tmp_path / "accents/brm_001/female/alw001"
    for passage in "ab":
        write_audio(folder / f"shortpassage{passage}_CT.wav", speech()[:8000])
    (folder / "shortpassagea_CT.TXT").write_bytes(b"When a sailor\r\nin a small craft\r\n")
    (folder / "shortpassageb.TRS").write_text('<?xml version="1.0"?><Trans><Sync time="0"/>Tom &amp; Ann</Trans>')
    assert list(list_corpus(tmp_path, transcripts=True).text.values()) == [
        "When a sailor in a small craft",
        "Tom & Ann",
    ]


def test_without_the_recogniser_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr("isogloss.extras.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install .*\[asr\]"):
        require_recogniser()
    monkeypatch.setattr("isogloss.extras.find_spec", lambda name: True)
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    with pytest.raises(InputError, match="apt-get install sphinxtrain"):
        require_recogniser()


def test_an_accent_typed_as_two_words_does_not_pass_for_one_with_no_model(tmp_path):
    (tmp_path / "spk2accent").write_text("a south_korean\n")
    (tmp_path / "models").write_text("unsure exp/tri3\nSouth Korean\texp/korean\n")
    with pytest.raises(InputError, match="start its line with south_korean"):
        parts_of(tmp_path, tmp_path / "models", tmp_path)


@pytest.mark.slow
def test_the_recogniser_decodes_a_clip(tmp_path):
    try:
        require_recogniser()
    except InputError as error:
        need(False, str(error))
    (row,) = real_clips("common-voice-2017", 1)
    DataDir({"clip": row["path"]}, utt2spk={"clip": "clip"}).write(tmp_path / "data")
    (tmp_path / "said").write_text(f"clip {row['text']}\n")
    run("sphinx-copy-model.py", "model", cwd=tmp_path)
    run("sphinx-decode.py", "model", "data", "out", cwd=tmp_path)
    assert float(run("compute-wer.py", "ark:said", "ark:out/text", cwd=tmp_path).stdout.split()[1]) < 80


@pytest.mark.slow
def test_the_recipe_with_the_real_recogniser(tmp_path):
    archive, exp = ROOT.parent / "shared/data/speech-accent-archive", tmp_path / "exp"
    need(archive.is_dir(), f"the Speech Accent Archive is not at {archive}")
    try:
        require_recogniser()
    except InputError as error:
        need(False, str(error))
    data = list_corpus(archive, transcripts=True)
    data.subset(
        key for label in ("mandarin", "usa") for key in [key for key in data.wav if data.utt2lang[key] == label][:7]
    ).write(tmp_path / "data")
    (tmp_path / "small.conf").write_text(
        "systems=(mfcc/cmvn/deltas/ubm-16-1/supervector/lnorm/ridge) protocols=full ga_resamples=0\n"
    )
    words = [
        "--corpus",
        tmp_path / "data",
        "--test-speakers",
        "1",
        "--seconds",
        "43 3",
        "--accent-config",
        tmp_path / "small.conf",
    ]
    assert "read the same text" in recipe(exp, *words, name="asr-by-accent").stdout

    rates = {row["condition"]: float(row["wer"]) for row in table(exp / "results.tsv") if row["accent"] == "(all)"}
    assert list(rates) == ["B0", "B1", "B2", "A0", "A0-3s", "S0", "BS", "AS"] and rates["B2"] < rates["B0"] < 100
    scored = run("compute-wer.py", f"ark:{exp}/data/test/text", f"ark:{exp}/hypotheses/B2/text").stdout
    assert float(scored.split()[1]) == rates["B2"] and "<img" in (exp / "report.html").read_text()
    tested = pairs(exp / "data/test/spk2utt").keys()
    learnt = [exp / "accent/data/spk2utt", *exp.glob("data/accent-*/spk2utt")]
    assert len(tested) == 2 and len(learnt) == 3 and all(tested.isdisjoint(pairs(path)) for path in learnt)
    assert "job(s)" not in recipe(exp, *words, name="asr-by-accent").stdout

    # The two steps, with the recipe's models, give its A0.
    (tmp_path / "models").write_text(
        f"unsure {exp}/models/unadapted\n"
        + "".join(f"{name} {exp}/models/accent-{name}\n" for name in ("mandarin", "usa"))
    )
    run(ROOT / "steps/split_by_accent.sh", exp / "accent/model", exp / "data/test", "split", cwd=tmp_path)
    run(
        ROOT / "steps/decode_by_accent.sh",
        "split",
        "models",
        "out",
        "sphinx-decode.py",
        "{model}",
        "{data}",
        "{dir}",
        cwd=tmp_path,
    )
    assert pairs(tmp_path / "out/text") == pairs(exp / "hypotheses/A0/text")
