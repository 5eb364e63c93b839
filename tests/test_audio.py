import io
import shlex
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from helpers import shorten_sphere, speech, write_audio

from isogloss.errors import InputError
from isogloss.features.bandwidth import bandwidth
from isogloss.io import audio
from isogloss.io.audio import read_audio
from isogloss.io.given_audio import given_audio


def likeness(found, wanted):
    """The correlation at the best lag, since lossy codecs add a delay."""
    size = 2 * max(len(found), len(wanted))
    found, wanted = found.astype(float), wanted.astype(float)
    return np.fft.irfft(np.fft.rfft(found, size) * np.fft.rfft(wanted, size).conj()).max() / np.sqrt(
        found @ found * (wanted @ wanted)
    )


def write_m4a(path, samples):
    with av.open(str(path), "w", format="mp4") as container:
        stream = container.add_stream("aac", rate=16000, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
        frame.sample_rate = 16000
        container.mux([*stream.encode(frame), *stream.encode(None)])


@pytest.mark.parametrize(
    ("container", "subtype"),
    [("WAV", kind) for kind in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")]
    + [("FLAC", "PCM_16"), ("NIST", "PCM_16"), ("AIFF", "PCM_16")],
)
def test_lossless_formats_give_the_same_samples_under_any_name(tmp_path, container, subtype):
    path = write_audio(
        tmp_path / "misnamed.mp3", np.column_stack([speech()] * 2) / 32768, format=container, subtype=subtype
    )
    np.testing.assert_allclose(read_audio(path).samples, speech(), atol=1)


@pytest.mark.parametrize("kind", ["WAV PCM_U8", "WAV ULAW", "MP3 MPEG_LAYER_III", "OGG VORBIS", "OGG OPUS", "M4A AAC"])
def test_lossy_formats(tmp_path, kind, caplog):
    container, subtype = kind.split()
    path = tmp_path / "misnamed.wav"
    write_m4a(path, speech()) if container == "M4A" else write_audio(path, speech(), format=container, subtype=subtype)
    found = read_audio(path)
    assert found.rate == 16000 and abs(len(found.samples) - len(speech())) < 3000
    assert likeness(found.samples, speech()) > 0.95 and found.samples.std() == pytest.approx(speech().std(), rel=0.1)
    assert not caplog.text


def test_shorten(tmp_path, caplog):
    samples = speech()[: 256 * 200]
    (tmp_path / "a.wv1").write_bytes(shorten_sphere(samples))
    np.testing.assert_array_equal(read_audio(tmp_path / "a.wv1").samples, samples)
    assert not caplog.text
    (tmp_path / "a.wv1").write_bytes(shorten_sphere(samples)[:30000])
    assert 0 < len(read_audio(tmp_path / "a.wv1").samples) < len(samples) and "cut short" in caplog.text


@pytest.mark.parametrize("container", ["WAV", "FLAC", "NIST", "MP3", "OGG"])
def test_a_file_cut_in_half_is_read_and_reported(tmp_path, container, caplog):
    path = write_audio(tmp_path / "cut", speech(), format=container)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 0.25 < len(read_audio(path).samples) / len(speech()) < 0.6
    assert "cut is cut short" in caplog.text


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF])
def test_a_wav_whose_header_was_never_finished(tmp_path, size):
    content = bytearray(write_audio(tmp_path / "a.wav", speech()).read_bytes())
    content[40:44] = size.to_bytes(4, "little")
    (tmp_path / "a.wav").write_bytes(content)
    np.testing.assert_array_equal(read_audio(tmp_path / "a.wav").samples, speech())


def test_a_wav_whose_header_says_too_little_is_not_silently_short(tmp_path, caplog):
    content = bytearray(write_audio(tmp_path / "a.wav", speech()).read_bytes())
    content[40:44] = (16000).to_bytes(4, "little")
    (tmp_path / "a.wav").write_bytes(content)
    np.testing.assert_array_equal(read_audio(tmp_path / "a.wav").samples, speech())
    assert "header" in caplog.text


def test_tags_after_the_samples_are_not_audio(tmp_path, caplog):
    with soundfile.SoundFile(tmp_path / "a.wav", "w", 16000, 1) as file:
        file.write(speech())
        file.comment = "recorded at home " * 50
    np.testing.assert_array_equal(read_audio(tmp_path / "a.wav").samples, speech())
    assert not caplog.text


@pytest.mark.parametrize("rate", [22050, 44100, 48000])
def test_any_rate_is_resampled(tmp_path, rate):
    found = read_audio(write_audio(tmp_path / "a.wav", speech(rate=rate), rate), 16000)
    assert (found.rate, found.original_rate) == (16000, rate) and likeness(found.samples, speech()) > 0.995


@pytest.mark.parametrize("content", [b"", b"not audio at all" * 100, b"RIFF\0\0\0\0WAVEfmt "])
def test_what_is_not_audio_is_named(tmp_path, content):
    (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.wav"):
        read_audio(tmp_path / "a.wav")


def test_pipes(tmp_path):
    cat = f"cat {shlex.quote(str(write_audio(tmp_path / 'a b.wav', speech())))}"
    np.testing.assert_array_equal(read_audio(f"{cat} |").samples, speech())
    for failing in ("echo oops >&2; exit 3 |", f"{cat}; echo oops >&2; exit 3 |"):
        with pytest.raises(InputError, match="status 3: oops"):
            read_audio(failing)


def test_a_path_is_never_a_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write_audio(tmp_path / "touch ran |", speech(), format="WAV").relative_to(tmp_path)
    assert len(read_audio(path).samples) == len(speech()) and not (tmp_path / "ran").exists()


def test_a_recording_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(audio, "LONGEST_HOURS", 1 / 3600)
    with pytest.raises(InputError, match="longer than"):
        read_audio(write_audio(tmp_path / "a.wav", speech()))


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x,
        lambda x: x / 32768,
        lambda x: np.stack([x, x]),
        lambda x: np.column_stack([x, x]),
        lambda x: x.astype(int),
    ],
)
def test_arrays_in_their_usual_forms(form):
    np.testing.assert_array_equal(given_audio(form(speech()), 16000, 16000).samples, speech())


def test_bandwidth_sees_through_upsampling():
    narrow = given_audio(speech(rate=8000), 8000, 16000).samples.round()
    assert bandwidth(narrow, 16000) < 4200 and bandwidth(speech().astype(np.float32), 16000) > 7000


@pytest.mark.parametrize(
    "form",
    [
        lambda x: (x.astype(int) << 8).tolist(),
        lambda x: x.astype(np.int32) << 16,
        lambda x: x.astype(float),
        lambda x: (x.astype(int) + 32768).astype(np.uint16),
        lambda x: np.column_stack([x, -x.astype(int)]),
        lambda x: np.stack([x] * 6),
    ],
)
def test_arrays_at_any_scale(form):
    np.testing.assert_array_equal(given_audio(form(speech()), 16000.0, 16000).samples.round(), speech())


@pytest.mark.parametrize("form", [Path.read_bytes, lambda path: path.open("rb"), lambda p: io.BytesIO(p.read_bytes())])
@pytest.mark.parametrize("name", ["a.wav", "a.mp3"])
def test_a_file_may_be_given_as_bytes_or_open(tmp_path, form, name):
    path = write_audio(tmp_path / name, speech())
    np.testing.assert_array_equal(given_audio(form(path), None, 8000).samples, read_audio(path, 8000).samples)


@pytest.mark.parametrize(
    ("given", "rate", "message"),
    [
        (lambda: np.stack([speech(n)[:48000] for n in range(1, 5)]), 16000, "4 different clips"),
        (lambda: [speech(n)[:48000] for n in (1, 2)], 16000, "2 different clips"),
        (lambda: [speech(1), speech(2)], 16000, "should be one clip"),
        (lambda: (16000, speech()), None, "should be one clip"),
        (lambda: ["a.wav", "b.wav"], None, "should be one path"),
        (lambda: None, None, "not NoneType"),
        (speech, "16000", "whole number of Hz"),
        (speech, 16, "outside 4000"),
        (speech, None, "needs its sample rate"),
        (lambda: speech().tobytes(), 16000, "frombuffer"),
        (lambda: b"", None, "no bytes"),
        (lambda: io.StringIO("text"), None, "in binary"),
        (lambda: np.array([0.1, np.nan]), 16000, "not finite"),
    ],
)
def test_what_is_not_one_recording_is_refused_with_its_cause(given, rate, message):
    with pytest.raises(InputError, match=message):
        given_audio(given(), rate, 16000)
