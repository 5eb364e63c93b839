"""What the ffmpeg command hears in a file, we hear: over containers, codecs, joins and damage."""

import shutil
import subprocess

import numpy as np
import pytest
from helpers import command, need, shorten_sphere, speech, write_audio

from isogloss.corpora.folders import audio_files
from isogloss.errors import InputError
from isogloss.io.audio import read_audio

PICTURE = "-f lavfi -i color=s=32x32:r=5:d=9 -c:v mpeg4"
FORMATS = {
    "plain.wav": "",
    "adpcm.wav": "-c:a adpcm_ms",
    "alaw.wav": "-c:a pcm_alaw -ar 8000",
    "mp3.wav": "-c:a libmp3lame -q:a 5",
    "eight.wav": "-ac 8",
    "a.w64": "",
    "a.aiff": "",
    "a.au": "",
    "a.caf": "-c:a alac",
    "a.flac": "",
    "eight.mka": "-ac 8 -c:a flac",
    "a.wv": "",
    "a.ogg": "-c:a libvorbis",
    "flac.oga": "-c:a flac",
    "a.spx": "",
    "a.opus": "",
    "a.mp3": "-ar 44100 -ac 2",
    "unstated.mp3": "-q:a 5 -write_xing 0",
    "tagged.mp3": "-metadata title=caf\udce9 -write_id3v1 1",
    "a.mp2": "",
    "a.aac": "",
    "a.ac3": "-ar 48000",
    "a.m4a": "-movflags faststart",
    "a.m4b": "",
    "a.3gp": "-c:a aac",
    "a.wma": "",
    "a.webm": "",
    "a.gsm": "-ar 8000",
    "a.g722": "",
    "picture.mov": f"{PICTURE} -movflags faststart",
    "picture.mkv": PICTURE,
    "picture.avi": PICTURE,
    "picture.ts": PICTURE,
}
JOINED = ["a.mp3", "unstated.mp3", "tagged.mp3", "a.aac", "a.ogg", "a.opus", "a.flac", "a.ac3"]
DAMAGED = ["a.mp3", "a.aac", "a.ogg", "a.opus", "a.flac", "a.m4a", "a.webm", "a.wma", "picture.mkv", "picture.avi"]


def ffmpeg(*words, check=True):
    return subprocess.run(["ffmpeg", "-nostdin", "-v", "quiet", "-y", *words], capture_output=True, check=check).stdout


def seconds_heard(path):
    return len(ffmpeg("-i", path, "-ac", "1", "-ar", "16000", "-f", "s16le", "-", check=False)) / 2 / 16000


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    need(shutil.which("ffmpeg") and shutil.which("sox"), "these compare with the ffmpeg command, and need sox too")
    folder = tmp_path_factory.mktemp("formats")
    # It starts in silence, so that a length guessed from the first bit rate is far too long.
    source = write_audio(folder / "source.wav", np.concatenate([np.zeros(16000, np.int16), speech()[:96000]]))

    def make(name):
        if not (folder / name).exists():
            ffmpeg("-i", source, *FORMATS[name].split(), folder / name)
        return folder / name

    return make


@pytest.mark.parametrize("name", FORMATS)
def test_a_sound_file_is_heard_whole_and_draws_no_warning(made, name, caplog):
    found = read_audio(made(name), 16000)
    assert found.seconds == pytest.approx(seconds_heard(made(name)), abs=0.13) and not caplog.text
    assert 0.1 < found.samples.std() / speech().std() < 1.5


@pytest.mark.parametrize("name", JOINED)
def test_joined_files_are_heard_to_the_end(made, name, tmp_path):
    (joined := tmp_path / name).write_bytes(made(name).read_bytes() * 2)
    assert read_audio(joined).seconds == pytest.approx(2 * seconds_heard(made(name)), abs=0.3)


@pytest.mark.parametrize("name", ["a.mp3", "a.aac"])
def test_joined_files_may_differ_in_rate_and_channels(made, name, tmp_path):
    ffmpeg("-i", made("plain.wav"), "-t", "1.5", "-ar", "22050", "-ac", "1", first := tmp_path / f"first-{name}")
    (joined := tmp_path / name).write_bytes(first.read_bytes() + made(name).read_bytes())
    assert read_audio(joined).seconds == pytest.approx(seconds_heard(joined), abs=0.13) and seconds_heard(joined) > 8


def test_joined_wav_files_are_refused(made, tmp_path):
    (joined := tmp_path / "joined.wav").write_bytes(made("plain.wav").read_bytes() * 2)
    with pytest.raises(InputError, match=r"joined\.wav: it is several WAV files"):
        read_audio(joined)


@pytest.mark.parametrize("damage", ["zeros", "noise", "cut"])
@pytest.mark.parametrize("name", DAMAGED)
def test_damage_loses_no_more_than_it_does_in_ffmpeg_and_a_fragment_is_named(made, name, damage, tmp_path, caplog):
    content = made(name).read_bytes()
    place = len(content) // 2
    patch = {"zeros": bytes(400), "noise": np.random.default_rng(0).bytes(400)}.get(damage)
    (path := tmp_path / name).write_bytes(content[:place] + (patch + content[place + 400 :] if patch else b""))
    found = read_audio(path).seconds
    assert found == pytest.approx(seconds_heard(path), abs=0.3)
    assert found > seconds_heard(made(name)) - 0.5 or name in caplog.text


def test_the_pauses_of_an_amr_file_keep_their_length(made, tmp_path, caplog):
    subprocess.run(["sox", made("plain.wav"), "-r", "8000", "-t", "amr-nb", tmp_path / "a.amr"], check=True)
    found = read_audio(tmp_path / "a.amr")
    assert found.seconds == pytest.approx(7, abs=0.05) and found.samples[-16000:].std() > 300 and not caplog.text


@pytest.mark.parametrize("container", ["mp4", "mkv"])
def test_the_default_track_is_heard(made, tmp_path, container):
    tracks = ["-map", "0", "-map", "1", "-t", "7", "-disposition:a:0", "0", "-disposition:a:1", "default"]
    ffmpeg("-f", "lavfi", "-i", "anullsrc", "-i", made("plain.wav"), *tracks, tmp_path / f"two.{container}")
    assert read_audio(tmp_path / f"two.{container}").samples.std() > 1000


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3", "a.m4a"])
def test_an_inverted_channel_does_not_cancel_the_other(made, tmp_path, name):
    ffmpeg("-i", made("plain.wav"), "-af", "pan=stereo|c0=c0|c1=-0.9*c0", tmp_path / name)
    level = read_audio(made("plain.wav")).samples.std()
    assert read_audio(tmp_path / name).samples.std() == pytest.approx(0.95 * level, rel=0.1)


@pytest.mark.parametrize("name", ["a.ul", "a.al", "a.sw", "a.sln", "a.raw"])
def test_no_rate_is_guessed_for_bare_samples(tmp_path, name):
    (tmp_path / name).write_bytes(speech().tobytes())
    with pytest.raises(InputError, match=name):
        read_audio(tmp_path / name)


def test_mu_law_under_shorten_names_sph2pipe(tmp_path):
    content = shorten_sphere(speech()[:2560])
    header = content[:1024].replace(b"-s26 pcm,", b"-s27 ulaw,")[:1024]
    (tmp_path / "call.sph").write_bytes(header + content[1024:])
    with pytest.raises(InputError, match=r"call\.sph.*sph2pipe"):
        read_audio(tmp_path / "call.sph")


def test_a_folder_search_finds_all_that_can_be_read_and_nothing_else(made, tmp_path):
    for name in FORMATS:
        shutil.copy(made(name), tmp_path)
    shutil.copy(made("a.mp3"), tmp_path / "no-extension")
    wanted = sorted(tmp_path.iterdir())
    (tmp_path / "notes.md").write_text("Recorded at home.")
    (tmp_path / "list.m3u").write_text("#EXTM3U\na.mp3\n")
    (tmp_path / "weights.bin").write_bytes(np.random.default_rng(0).bytes(50_000))
    ffmpeg("-f", "lavfi", "-i", "color=s=32x32:d=1", "-frames", "1", tmp_path / "cover.bmp")
    assert list(audio_files(tmp_path)) == wanted


def test_a_recording_past_the_limit_gets_one_line(made, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "anullsrc=r=4000:cl=mono", "-t", "46800", "-frame_size", "65535", tmp_path / "a.flac")
    refusal = command("classify", "gender", tmp_path / "a.flac", ok=False).stderr
    assert "longer than 12 hours" in refusal and len(refusal.splitlines()) == 1
