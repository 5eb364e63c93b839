"""One accent for each speaker of a data directory, and the directory split by it."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.features.recording import SHIFT_SECONDS
from isogloss.inference.model import NO_SPEECH_ANSWER, Answer, Model
from isogloss.io.audio import Audio
from isogloss.io.data_dir import DataDir
from isogloss.io.files import copy_file, read_text, write_text
from isogloss.io.own_files import replaced_directory
from isogloss.io.program import names
from isogloss.io.text_tables import format_pairs
from isogloss.io.utterances import map_utterances
from isogloss.parallel import ordered_map, progress
from isogloss.speech.screening import Screened

log = logging.getLogger(__name__)

UNSURE = "unsure"
DECISIONS, PROBABILITIES = "spk2accent", "spk2probability"
_BY_UTTERANCE = ("utt2*", "text", "segments", "feats.scp", "vad.scp")
_BY_SPEAKER = ("spk2*", "cmvn.scp")
_BY_RECORDING = ("wav.scp", "reco2*")
_WHOLE = ("glm", "frame_shift")


def folder_name(name: str) -> str:
    """A label or a speaker as one harmless part of a path."""
    return quote(name, safe="").replace(".", "%2E").replace("JOB", "J%4FB")


def durations(text: str) -> list[int]:
    """The longest first."""
    if not all(word.isdecimal() and 0 < int(word) <= 4096 for word in names(text)):
        raise InputError(f"'{text}' should be seconds from 1 to 4096, with spaces between")
    return sorted(set(map(int, names(text) or ["43"])), reverse=True)


def _opening(data: DataDir, rate: int, seconds: float) -> tuple[Array, Array, int]:
    """The first utterances joined, until they hold `seconds` of speech: samples, the end of each speech frame, and
    the lowest rate that they were recorded at."""
    parts, ends, start, lowest = [np.zeros(0, np.float32)], [np.zeros(0, int)], 0, rate
    for utterance, audio in map_utterances(data, lambda audio: audio, rate):
        if isinstance(audio, InputError):
            log.warning("skipping %s (%s)", utterance, audio)
            continue
        recording = Screened(audio.samples, rate)
        parts.append(audio.samples)
        ends.append(start + np.flatnonzero(recording.speech) * recording.framing.shift + recording.framing.length)
        start, lowest = start + len(audio.samples), min(lowest, audio.original_rate)
        if sum(map(len, ends)) * SHIFT_SECONDS >= seconds:
            break
    return np.concatenate(parts), np.concatenate(ends), lowest


def identify(model: Model, data: DataDir, lengths: Sequence[float]) -> list[dict[str, Answer]]:
    """For each duration, each speaker's answer from that many seconds at the start of their speech."""
    if UNSURE in model.classes:
        raise InputError(f"the model has a class called {UNSURE}, which here means no decision: rename it")
    if not data.wav or not data.utt2spk:
        raise InputError("the data directory needs a wav.scp and an utt2spk")

    def answers(entry: tuple[str, list[str]]) -> list[Answer]:
        samples, ends, lowest = _opening(data.audio_only(entry[1]), model.sample_rate, max(lengths))
        if not len(ends):
            log.warning("%s has no usable speech", entry[0])
            return [NO_SPEECH_ANSWER] * len(lengths)
        cuts = [ends[: max(1, round(seconds / SHIFT_SECONDS))][-1] for seconds in lengths]
        try:
            found = {cut: model.answer(Audio(samples[:cut], model.sample_rate, lowest)) for cut in set(cuts)}
        except InputError as error:
            raise InputError(f"{entry[0]}: {error}") from None
        return [found[cut] for cut in cuts]

    speakers = data.spk2utt()
    found = list(progress(ordered_map(answers, speakers.items()), "speakers", len(speakers)))
    return [dict(zip(speakers, column, strict=True)) for column in zip(*found, strict=True)]


def write_decisions(directory: Path, answers: Mapping[str, Answer], least_probability: float) -> dict[str, str]:
    decisions = {
        speaker: answer.label if answer.probability is not None and answer.probability >= least_probability else UNSURE
        for speaker, answer in answers.items()
    }
    best = {speaker: f"{answer.label} {answer.probability or 0:.3f}" for speaker, answer in answers.items()}
    write_text(directory / PROBABILITIES, format_pairs(best))
    write_text(directory / DECISIONS, format_pairs(decisions))
    return decisions


def _copy_lines(source: Path, target: Path, patterns: Iterable[str], keys: set[str]) -> None:
    for path in (path for pattern in patterns for path in source.glob(pattern) if path.is_file()):
        lines = [line.strip() for line in read_text(path).split("\n") if line.strip()]
        kept = [line for line in lines if line.split()[0] in keys or line.startswith(";;")]
        write_text(target / path.name, "".join(f"{line}\n" for line in (kept if path.name == "stm" else sorted(kept))))


def split_by_accent(model: Model, source: Path, target: Path, seconds: float, least_probability: float) -> None:
    """Each part under `target/parts` has every table of the source that Kaldi's own subsets keep."""
    parts = target / "parts"
    if source.resolve().is_relative_to(parts.resolve()) or (parts.exists() and not (target / DECISIONS).exists()):
        raise InputError(f"{parts} would be replaced, and is not from an earlier split: choose another directory")
    data = DataDir.read(source)
    decisions = write_decisions(target, identify(model, data, [seconds])[0], least_probability)
    with replaced_directory(parts) as directory:
        for accent in sorted(set(decisions.values())):
            part = data.subset(utterance for utterance, speaker in data.utt2spk.items() if decisions[speaker] == accent)
            folder = directory / folder_name(accent)
            _copy_lines(source, folder, _BY_UTTERANCE, set(part.utt2spk))
            _copy_lines(source, folder, _BY_SPEAKER, set(part.utt2spk.values()))
            _copy_lines(source, folder, _BY_RECORDING, set(part.wav))
            # An stm names files, which are the recordings unless reco2file_and_channel says otherwise.
            named = folder / "reco2file_and_channel"
            files = {line.split()[1] for line in read_text(named).splitlines()} if named.exists() else set(part.wav)
            _copy_lines(source, folder, ["stm"], files)
            for name in (name for name in _WHOLE if (source / name).is_file()):
                copy_file(source / name, folder / name)
            write_text(folder / "spk2utt", format_pairs({key: " ".join(own) for key, own in part.spk2utt().items()}))
            log.info("%s: %d speakers", accent, len(part.spk2utt()))
