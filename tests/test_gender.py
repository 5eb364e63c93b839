"""Pitch, the gender classifiers and their recipes. The licensed corpora are generated trees in their layouts."""

import shutil
import subprocess

import numpy as np
import pytest
from helpers import (
    ROOT,
    checksums,
    command,
    demo_rows,
    need,
    pairs,
    recipe,
    run,
    shorten_sphere,
    speech,
    table,
    write_audio,
    write_sheet,
)
from scipy.stats import norm

import isogloss
from isogloss.backends.codebook import POWER, Codebooks, harmonic_step, k_harmonic_means
from isogloss.backends.loop_back import FEMALE, MALE, loop_back
from isogloss.backends.pitch_context import PitchInContext
from isogloss.corpora.listing import list_corpus
from isogloss.features.pitch import track_pitch
from isogloss.features.pitch_shift import repitched, shifted
from isogloss.features.spectrum import Framing
from isogloss.io.audio import read_audio
from isogloss.io.data_dir import DataDir
from isogloss.io.tables import read_table

SHARED = ROOT.parent / "shared/data"
QUICK = ["--centroids", "2 4", "--components", "2", "--copies", "1", "--folds", "2"]


def vowel(hertz, rate=16000, seconds=1.0):
    """Harmonics under one formant at 1 kHz."""
    time, harmonics = np.arange(int(rate * seconds)) / rate, hertz * np.arange(1, 3500 // hertz)
    return (np.cos(2 * np.pi * np.outer(time, harmonics)) @ (1000 / (1 + ((harmonics - 1000) / 300) ** 2))).astype(
        np.float32
    )


def pitch_of(samples, rate=16000):
    pitch = track_pitch(samples, Framing(rate))[:, 1]
    return np.median(pitch[pitch > 0])


def formant_of(samples):
    power = abs(np.fft.rfft(samples)) ** 2
    return np.fft.rfftfreq(len(samples), 1 / 16000) @ power / power.sum()


@pytest.mark.parametrize(("hertz", "rate"), [(60, 8000), (110, 16000), (233, 22050), (440, 16000)])
def test_pitch_of_a_known_vowel_between_noises(hertz, rate):
    noise = np.random.default_rng(0).normal(0, 30, rate // 2).astype(np.float32)
    pitch = track_pitch(np.concatenate([noise, vowel(hertz, rate), noise]), Framing(rate))[:, 1]
    np.testing.assert_allclose(pitch[55:140], hertz, rtol=0.02)
    assert not pitch[:40].any() and not pitch[-40:].any()


def test_pitch_against_sptks_rapt_on_real_speech():
    need(
        shutil.which("sptk") and SHARED.is_dir(), "this needs SPTK (apt-get install sptk) and speech in ../shared/data"
    )
    tracks = []
    for path in sorted(SHARED.glob("librispeech/audio/*"))[::14]:
        samples = read_audio(path, 8000).samples
        ours = track_pitch(samples, Framing(8000, 30))[:, 1]
        words = ["sptk", "pitch", "-a", "0", "-s", "8", "-p", "80", "-L", "50", "-H", "500", "-o", "1"]
        theirs = np.frombuffer(
            subprocess.run(words, input=samples.tobytes(), capture_output=True, check=True).stdout, "f"
        )
        tracks.append([ours, theirs[1 : len(ours) + 1]])  # its frames are timed by their starts
    ours, theirs = np.hstack(tracks)
    errors = abs(np.log(ours[ours * theirs > 0] / theirs[ours * theirs > 0]))
    assert np.mean((ours > 0) == (theirs > 0)) > 0.9 and np.mean(errors > 0.2) < 0.04 and np.median(errors) < 0.006


@pytest.mark.parametrize("semitones", [-2, 1, 4])
def test_shifts_keep_the_duration_and_move_the_formants_or_not(semitones):
    factor = 2 ** (semitones / 12)
    for shift, formant in ((shifted, formant_of(vowel(120)) * factor), (repitched, formant_of(vowel(120)))):
        moved = shift(vowel(120), 16000, semitones)
        assert len(moved) == 16000 and pitch_of(moved) == pytest.approx(120 * factor, rel=0.01)
        assert formant_of(moved) == pytest.approx(formant, rel=0.03)


def test_k_harmonic_means_against_the_formula_and_finds_clusters():
    rng = np.random.default_rng(0)
    centres = np.array([[0, 0], [10, 0], [0, 10], [10, 10]])
    frames, centroids = centres.repeat(200, axis=0) + rng.normal(size=(800, 2)), rng.normal(5, 3, (4, 2))
    distances = np.linalg.norm(frames[:, None] - centroids, axis=2)
    pulls = distances ** (-POWER - 2) / (distances**-POWER).sum(axis=1, keepdims=True) ** 2
    np.testing.assert_allclose(harmonic_step(frames, centroids), pulls.T @ frames / pulls.sum(axis=0)[:, None])
    assert np.linalg.norm(k_harmonic_means(frames, 4, 0)[:, None] - centres, axis=2).min(axis=0).max() < 0.5


def test_pitch_is_scored_in_its_context():
    """Both genders use both pitches equally, so only the context can tell them apart."""
    rng = np.random.default_rng(0)
    context = np.arange(4000) % 2
    by_gender = [
        np.column_stack([10 * context + rng.normal(size=4000), rng.normal(120 + 80 * (context == gender), 10)])
        for gender in range(2)
    ]
    codebooks = Codebooks.fit(by_gender, 2, 0)
    model = PitchInContext.fit(codebooks, by_gender, 2, 0)
    for gender, frames in enumerate(by_gender):
        wanted = norm.logpdf(frames[:, 1], 120 + 80 * (context == gender), 10).sum()
        assert model.scores(frames).argmax() == gender and model.scores(frames)[gender] == pytest.approx(
            wanted, rel=0.01
        )
        assert codebooks.scores(frames)[gender] == pytest.approx(
            -abs(frames[:, :1] - codebooks.centroids[gender].T).min(axis=1).mean(), rel=1e-3
        )


M, F, SPLIT = (MALE, MALE), (FEMALE, FEMALE), (MALE, FEMALE)


@pytest.mark.parametrize(
    ("opinions", "wanted"),
    [
        ({0: M, 1: F}, (MALE, 0)),
        ({-1: M, 2: F}, (MALE, 1)),
        ({0: (FEMALE, MALE), 1: F, -2: M}, (FEMALE, 1)),
        ({-1: F, 1: M, -2: M}, (MALE, 2)),  # agreement against the direction of the shift counts for nothing
        ({-1: M, 1: F, -2: M}, (MALE, 2)),
        ({-1: M, 1: F, -2: M, 2: F}, (FEMALE, 2)),
        ({0: (FEMALE, MALE), 1: None}, (MALE, 2)),
    ],
)
def test_the_loop_backs_exit_rules(opinions, wanted):
    assert loop_back(lambda semitones: opinions.get(semitones, SPLIT)) == wanted


def voices(accent):
    return [(int(row["speaker"][-3:]), row["gender"]) for row in demo_rows([accent], 8)]


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    root = tmp_path_factory.mktemp("gender")
    for place, (number, sex) in enumerate(voices("american")):
        for name, part in zip(("SA1", "SX9"), np.array_split(speech(number)[:96000], 2), strict=True):
            write_audio(
                root / f"TIMIT/{('TRAIN', 'TEST')[place > 5]}/DR1/{sex.upper()}ABC{place}/{name}.WAV",
                part,
                format="NIST",
            )
    for number, sex in voices("scottish")[:6]:
        folder = root / f"ABI-1 Corpus/accents/gla_001/{'fe' * (sex == 'f')}male/s{number}"
        write_audio(folder / "shortpassagea_CT.wav", speech(number, 22050), 22050)
    for place, (number, sex) in enumerate(voices("english")[:4]):
        folder = root / f"wsjcam0/data/primary_microphone/si_dt/c3{place}"
        folder.mkdir(parents=True)
        (folder / f"c3{place}00000.ifo").write_text(
            f"Talker ID: c3{place}\nTalker Sex: {'Fem' if sex == 'f' else 'M'}ale\n"
        )
        content = shorten_sphere(speech(number)[: 256 * 200])
        (folder / f"c3{place}c0201.wv1").write_bytes(content)
        (folder / f"c3{place}c0201.wv2").write_bytes(content)
        (folder / f"c3{place}a0101.wv1").write_bytes(
            b"NIST_1A\n   1024\nspeaking_mode -s15 read-adaptation\nend_head\n"
        )
    return root


@pytest.mark.slow
def test_timit_and_abi1_in_all_three_pairings(trees):
    words = ["--corpus", "TIMIT", "--abi1", "ABI-1 Corpus", "--train-speakers", "1", "--stop-stage", "6", *QUICK]
    recipe("timit", *words, name="timit-gender", cwd=trees)
    rows = {(row["system"], row["protocol"]): row for row in table(trees / "timit/results.tsv")}
    assert {protocol for _, protocol in rows} == {"full", "copies", "test1-ABI-1 Corpus"}
    assert rows["codebook-4/pitch-2/loop-back", "full"]["tested"] == rows["fusion", "full"]["tested"] == "16"
    assert float(rows["codebook-2/pitch-2", "test1-ABI-1 Corpus"]["balanced_accuracy"]) > 70
    assert table(trees / "timit/abi1/results.tsv")[0]["tested"] == "6"
    shifts = [
        row
        for row in table(trees / "timit/report/shifts.tsv")
        if (row["system"], row["protocol"]) == ("codebook-2/pitch-2/loop-back", "full")
    ]
    assert len(shifts) == 3 and sum(float(row["male %"]) for row in shifts) == pytest.approx(100, abs=0.1)
    assert (trees / "timit/report.html").read_text().count("<img") == 10


@pytest.mark.slow
def test_wsjcam0_through_to_a_model_that_answers_as_the_recipe_did(trees):
    recipe("wsj", "--corpus", "TIMIT", "--test-corpus", "wsjcam0", *QUICK, "--centroids", "", name="wsjcam0", cwd=trees)
    data, model = list_corpus(trees / "wsjcam0", task="gender"), isogloss.load(trees / "wsj/model")
    assert data.spk2gender == {"c30": "m", "c31": "f", "c32": "m", "c33": "f"} and len(data.wav) == 4
    assert pairs(trees / "wsj/test/1/utt2hyp") == {key: model.classify(path).label for key, path in data.wav.items()}
    assert "an experiment on gender" in recipe(trees / "wsj", "--corpus", ROOT / "egs/demo/corpus", ok=False).stderr


@pytest.mark.slow
def test_a_new_gender_recipe_never_sees_the_fold_that_it_predicts(tmp_path):
    rows = [
        {name: row[name] for name in ("path", "speaker", "gender")} | {"fold": place // 2 % 2}
        for place, row in enumerate(demo_rows(["american"], 8))
    ]
    command("new", "recipe", "--corpus", write_sheet(tmp_path / "labels.csv", rows), cwd=tmp_path)
    run(tmp_path / "recipe/run.sh", *QUICK, "--stop-stage", "4")
    others = iter(demo_rows(["english"], 4))
    changed = [
        row | {"path": next(others)["path"], "gender": "mf"[row["gender"] == "m"]} if row["fold"] else row
        for row in rows
    ]
    run(
        tmp_path / "recipe/run.sh",
        *QUICK,
        "--stop-stage",
        "4",
        "--exp",
        tmp_path / "exp",
        "--corpus",
        write_sheet(tmp_path / "b.csv", changed),
    )
    for split, same in (("folds-0", True), ("folds-1", False)):
        before, after = (
            checksums(exp / "splits" / split, "*.mat") for exp in (tmp_path / "recipe/exp", tmp_path / "exp")
        )
        assert len(before) == 15 and (before == after) == same
    assert next(read_table(f"scp:{tmp_path}/exp/feats/voice/feats.scp"))[1].shape[1] == 12


def test_the_shipped_model_on_real_speakers_through_the_step(tmp_path):
    need(SHARED.is_dir(), f"there is no real speech at {SHARED}")
    truth = list_corpus(SHARED / "an4", task="gender")
    DataDir(truth.wav, utt2spk=truth.utt2spk).write(tmp_path)
    run(ROOT / "steps/gender_id.sh", tmp_path)
    assert (
        np.mean([gender == truth.spk2gender[speaker] for speaker, gender in pairs(tmp_path / "spk2gender").items()])
        > 0.96
    )
    assert "exists" in run(ROOT / "steps/gender_id.sh", tmp_path, ok=False).stderr


def test_the_shipped_model_is_small_and_answers_by_name(tmp_path):
    assert sum(path.stat().st_size for path in (ROOT / "isogloss/inference/gender").rglob("*")) < 2_000_000
    files = [
        write_audio(tmp_path / "a.wav", speech(1)),
        write_audio(tmp_path / "b.wav", speech(6)),
        write_audio(tmp_path / "c.wav", np.zeros(16000)),
    ]
    lines = command("classify", "gender", *files).stdout.splitlines()
    assert [line.split("\t")[1] for line in lines] == ["label", "m", "f", "no-speech"]


@pytest.mark.slow
def test_gender_links_mix_with_the_rest_and_the_ga_fuses_them(tmp_path):
    systems = "networks codebook-2/pitch-2 mfcc/ubm-4-1/supervector/ridge"
    sheet = write_sheet(tmp_path / "labels.csv", demo_rows())
    recipe(tmp_path / "exp", "--corpus", sheet, "--label", "gender", "--systems", systems, "--protocols", "full")
    rows = {row["system"]: float(row["balanced_accuracy"]) for row in table(tmp_path / "exp/results.tsv")}
    assert rows.keys() >= {"fusion", "vote-all", *systems.split()} and rows["fusion"] > 80
    assert isogloss.load(tmp_path / "exp/model").classify(speech(6 + 5 * 12), 16000).probability > 0.5
