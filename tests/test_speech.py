"""Only speech counts: the trained detector, in front of models and of training."""

import numpy as np
import pytest
from helpers import ROOT, SMALL, demo_rows, real_clips, recipe, run, speech, write_audio, write_sheet

import isogloss
from isogloss.io.audio import read_audio
from isogloss.io.tables import read_table
from isogloss.speech import network
from isogloss.speech.screening import Screened

TIME = np.arange(160_000) / 16000


def waves(*hertz):
    return sum(np.sin(2 * np.pi * each * TIME) for each in hertz) / len(hertz)


def plucked():
    """Karplus and Strong's string, on six notes."""
    rng, notes = np.random.default_rng(0), []
    for hertz in (196, 247, 294, 220, 330, 262) * 3:
        period = rng.uniform(-1, 1, round(16000 / hertz))
        notes += [period := 0.498 * (period + np.roll(period, 1)) for _ in range(9600 // len(period))]
    return np.concatenate(notes)[:160_000]


SOUNDS = {
    "ring-back": waves(440, 480) * (TIME % 6 < 2),
    "busy": waves(480, 620) * (TIME % 1 < 0.5),
    "beeps": np.sign(waves(1000)) * (TIME % 0.4 < 0.1) / 3,
    "hum": waves(*range(100, 900, 100)),
    "siren": np.sin(2 * np.pi * (700 * TIME + 40 * np.sin(5 * TIME))),
    "strings": plucked(),
    "bursts of noise": np.random.default_rng(0).normal(0, 0.3, len(TIME)) * (TIME % 0.7 < 0.3),
}


@pytest.fixture(scope="module", params=["gender", ROOT / "tests/models/format-1"])
def model(request):
    return isogloss.load(request.param)


@pytest.mark.parametrize("sound", SOUNDS)
def test_another_sound_is_no_speech_and_changes_no_answer(model, sound):
    other, voice = 0.3 * SOUNDS[sound], speech() / 32768
    assert model.classify(other, 16000).label == "no-speech"
    alone, beside = model.classify(voice, 16000), model.classify(np.concatenate([other, voice, other]), 16000)
    assert beside.label == alone.label and beside.probability == pytest.approx(alone.probability, abs=0.05)


def test_real_voices_are_heard_beside_and_over_other_sounds():
    model, sounds = isogloss.load("gender"), list(SOUNDS.values())
    for number, row in enumerate(real_clips("common-voice", 28)):
        voice, other = read_audio(row["path"], 16000).samples / 32768, sounds[number % len(sounds)]
        other = other * voice.std() / other.std()
        alone = model.classify(voice, 16000)
        beside = model.classify(np.concatenate([other, voice]), 16000)
        assert alone.probabilities["m"] == pytest.approx(beside.probabilities["m"], abs=0.15), row["path"]
        assert model.classify(voice + np.resize(other, len(voice)) / 6, 16000).label != "no-speech", row["path"]


def test_a_very_faint_recording_is_heard():
    model = isogloss.load("gender")
    faint, usual = (model.classify(speech() / scale, 16000) for scale in (2.0**29, 2.0**15))
    assert faint.probabilities == pytest.approx(usual.probabilities, abs=0.02)


@pytest.mark.parametrize("rate", [6000, 8000, 22050, 48000])
def test_the_decisions_hardly_depend_on_the_rate(rate):
    ours, usual = (Screened(speech(rate=each).astype(np.float32), each).spoken for each in (rate, 16000))
    assert ours.mean() == pytest.approx(usual.mean(), abs=0.05) and usual.mean() > 0.6


def test_a_long_recording_is_judged_in_blocks_that_leave_no_seam(monkeypatch):
    recording = Screened(np.resize(speech(), 100 * 16000).astype(np.float32), 16000)
    energies = recording.energies(network.filter_bank(recording.framing))
    in_blocks = network.log_odds(energies)
    monkeypatch.setattr(network, "_FRAMES_AT_ONCE", 10**6)
    np.testing.assert_allclose(in_blocks, network.log_odds(energies), atol=1e-3)


def test_training_and_the_executable_mark_no_tone_as_speech_unless_sohns_is_asked_for(tmp_path):
    rows = demo_rows(speakers=3)
    rows[0]["path"] = write_audio(tmp_path / "call.wav", np.append(0.3 * SOUNDS["strings"], speech() / 32768))
    words = ["--corpus", write_sheet(tmp_path / "labels.csv", rows), *SMALL, "--stop-stage", "1"]
    found = []
    for detector in ("trained", "sohn"):
        recipe(tmp_path / "exp", *words, "--speech-detector", detector)
        found.append(next(read_table(f"scp:{tmp_path}/exp/feats/sdc-13-20/vad.scp"))[1])
    trained, sohn = found
    assert len(trained) == len(sohn) and not trained[:660].any() and trained[660:].mean() > 0.5 < 2 * sohn[:660].mean()
    run("compute-vad-trained.py", f"scp:echo call {tmp_path}/call.wav |", f"ark:{tmp_path}/vad.ark")
    ((_, decisions),) = read_table(f"ark:{tmp_path}/vad.ark")
    assert not decisions[:990].any() and decisions.sum() == pytest.approx(1.5 * trained.sum(), rel=0.02)
