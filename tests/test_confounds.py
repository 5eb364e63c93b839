"""What would let a system know a class without hearing its accent is removed, kept in one fold, or told first."""

import numpy as np
import pytest
from helpers import SHARED, demo_rows, need, pairs, real_clips, recipe, speech, table, write_audio, write_sheet

import isogloss
from isogloss.corpora.folders import audio_files
from isogloss.features import fingerprint
from isogloss.features.bandwidth import within_band
from isogloss.io.audio import read_audio, resample
from isogloss.io.data_dir import DataDir

QUICK = ["--systems", "fbank/cepstra-10/cmvn/dct-5-3/ubm-16-1/supervector/lnorm/ridge", "--protocols", "full"]
QUICK += ["--ga-resamples", "0", "--ga-generations", "2"]


def arbitrary(folder, clips, change):
    """Classes a and b in turn, where b's recordings are changed."""
    rows = []
    for number, row in enumerate(clips):
        samples = read_audio(row["path"], 16000).samples / 2**16
        path = write_audio(folder / f"{number}.wav", change(samples) if number % 2 else samples)
        rows.append({"path": path, "speaker": f"s{number}", "accent": "ab"[number % 2]})
    return write_sheet(folder / "labels.csv", rows)


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda x: resample(resample(x, 16000, 8000), 8000, 16000), marks=pytest.mark.slow),
        lambda x: within_band(x, 16000, [250, 3450]),
    ],
)
def test_a_telephone_class_is_not_told_by_its_band(tmp_path, change):
    said = recipe(tmp_path / "exp", "--corpus", arbitrary(tmp_path, real_clips("librispeech", 40), change), *QUICK)
    assert float(table(tmp_path / "exp/results.tsv")[0]["ci_low"]) < 50
    assert (
        "only the band that they share" in said.stdout and (tmp_path / "exp/data/sample_rate").read_text() == "8000\n"
    )
    model, wide = isogloss.load(tmp_path / "exp/model"), speech() / 32768
    assert model.classify(change(wide), 16000).probabilities == pytest.approx(
        model.classify(wide, 16000).probabilities, abs=0.1
    )


@pytest.mark.slow
def test_a_cue_that_cannot_be_removed_leads_the_summary_the_report_and_the_card(tmp_path):
    sheet = arbitrary(tmp_path, demo_rows(["american"], 18), lambda x: x[:50_000] / 8)
    summary = recipe(tmp_path / "exp", "--corpus", sheet, *QUICK).stdout
    for text in (summary, *((tmp_path / "exp" / name).read_text() for name in ("report.html", "model/README.md"))):
        assert max(text.index("100% by their level"), text.index("by their length")) < text.index("Balanced accuracy")


def test_a_sound_corpus_draws_no_warning(tmp_path):
    recipe(
        tmp_path / "exp",
        "--corpus",
        arbitrary(tmp_path, real_clips("librispeech", 30), lambda x: x),
        "--stop-stage",
        "0",
    )
    assert "recordings" not in (tmp_path / "exp/data/findings.json").read_text()
    assert not (tmp_path / "exp/data/band").read_text().strip()


def interviews(rows, speakers_of):
    data = DataDir()
    for number, row in enumerate(rows):
        data.wav[row["speaker"]] = row["path"]
        for turn, speaker in enumerate(speakers_of(number)):
            key = f"{row['speaker']}-{turn}"
            data.segments[key], data.utt2spk[key] = f"{row['speaker']} {2 * turn} {2 * turn + 2}", speaker or key
            data.utt2lang[key] = "american" if speaker == "host" else row["accent"]
    return data


def folds_of_recordings(exp, but=""):
    data = DataDir.read(exp / "data")
    return [
        {data.spk2fold[data.utt2spk[key]] for key, _ in parts if data.utt2spk[key] != but}
        for parts in data.by_recording().values()
    ]


@pytest.mark.parametrize("speakers_of", [lambda n: ["", "", ""], lambda n: [f"a{n}", f"b{n}", "host"]])
def test_speakers_who_share_a_recording_share_a_fold_as_far_as_they_can(tmp_path, speakers_of):
    interviews(demo_rows(speakers=3), speakers_of).write(tmp_path / "data")
    said = recipe(tmp_path / "exp", "--corpus", tmp_path / "data", "--stop-stage", "0").stderr
    folds = folds_of_recordings(tmp_path / "exp", but="host")
    assert sorted(map("".join, folds)) == list("111222333")
    assert ("have speakers in several folds" in said) == ("host" in speakers_of(0))


def test_unknown_speakers_of_too_few_recordings_are_refused(tmp_path):
    interviews(demo_rows(speakers=2), lambda n: ["", "", ""]).write(tmp_path / "data")
    assert "too few recordings" in recipe(tmp_path / "exp", "--corpus", tmp_path / "data", ok=False).stderr


@pytest.mark.parametrize(("name", "rate", "start"), [("copy.mp3", 44100, 0), ("copy.ogg", 8000, 20_011)])
def test_a_re_encoded_or_trimmed_copy_is_refused_in_the_corpus_and_in_a_test_corpus(tmp_path, name, rate, start):
    rows = demo_rows(speakers=3)
    copy = [
        rows[1] | {"speaker": "other", "path": write_audio(tmp_path / name, speech(rate=rate)[start:] / 2**16, rate)}
    ]
    both, alone = write_sheet(tmp_path / "both.csv", rows + copy), write_sheet(tmp_path / "alone.csv", rows)
    for words in (["--corpus", both], ["--corpus", alone, "--test-corpus", write_sheet(tmp_path / "test.csv", copy)]):
        refusal = recipe(tmp_path / "exp", *words, ok=False).stderr
        assert "other-copy" in refusal and "synthetic001-synthetic001" in refusal


@pytest.mark.slow
def test_readings_of_one_text_are_no_copies_and_short_lossy_cuts_of_them_are(tmp_path):
    need(SHARED.is_dir(), f"this needs the Speech Accent Archive, in {SHARED}")
    readings = [read_audio(path, 8000).samples for path in audio_files(SHARED / "speech-accent-archive")]
    for number in range(0, 570, 10):
        cut = write_audio(tmp_path / "cut.mp3", readings[number][40_000 + number :][:24_000] / 2**16, 8000)
        readings.append(read_audio(cut).samples)
    found = fingerprint.copies(list(map(fingerprint.fingerprint, readings)), np.arange(len(readings)))
    assert sorted(found) == [(10 * number, 578 + number) for number in range(57)]


@pytest.mark.slow
def test_a_class_with_no_speech_is_left_out_and_named(tmp_path):
    rows = demo_rows(["american", "scottish"], 15)
    silent = [write_audio(tmp_path / f"{n}.wav", np.zeros(16000 + n)) for n in range(3)]
    rows += [
        row | {"path": path, "speaker": path.stem, "accent": "mute"} for row, path in zip(rows, silent, strict=False)
    ]
    summary = recipe(tmp_path / "exp", "--corpus", write_sheet(tmp_path / "labels.csv", rows), *QUICK).stdout
    assert "over 2 classes; chance is 50.0%" in summary and "no usable speech: the classes mute" in summary
    assert isogloss.load(tmp_path / "exp/model").classes == ["american", "scottish"]
    assert "mute" not in pairs(tmp_path / "exp/data/utt2lang").values()
