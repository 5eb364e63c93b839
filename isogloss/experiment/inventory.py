"""What stage 0 measures of each utterance, and the copies that those measures reveal."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from isogloss.arrays import Array
from isogloss.audio import Audio, resample
from isogloss.errors import InputError
from isogloss.experiment.layout import Layout
from isogloss.features import fingerprint
from isogloss.features.bandwidth import band_levels, bandwidth
from isogloss.files import read_json, to_json, write_text
from isogloss.kaldi.data_dir import DataDir
from isogloss.kaldi.tables import read_table, write_archive
from isogloss.kaldi.utterances import map_utterances
from isogloss.speech.screening import heard

LEVELS, FINGERPRINTS = "band-levels.ark", "fingerprints.ark"
_RECORDINGS_PER_PART = 1000
_SHORTEST_SECONDS = 0.2


@dataclass(frozen=True)
class Inspected:
    rate: int = 0
    seconds: float = 0.0
    bandwidth: float = 0.0
    checksum: str = ""  # of the samples, so it is the same in any lossless format
    codec: str = ""
    level: float = 0.0  # of the speech, in dB
    noise_floor: float = 0.0
    fault: str = ""


def _inspected(audio: Audio, detector: str) -> tuple[Inspected, Array, Array]:
    """With its band levels, and its fingerprint in halves that a table of floats holds exactly."""
    if audio.seconds < _SHORTEST_SECONDS:
        raise InputError(f"it has only {len(audio.samples)} samples")
    narrow = resample(audio.samples, audio.rate, fingerprint.RATE)
    if not (spoken := heard(narrow, fingerprint.RATE, detector).trimmed).has_speech:
        raise InputError("it has no speech")
    decibels = spoken.log_energy * 10 / math.log(10)
    facts = Inspected(
        audio.rate,
        audio.seconds,
        bandwidth(audio.samples, audio.rate),
        hashlib.sha256(audio.samples.data).hexdigest()[:24],
        audio.codec,
        round(float(np.median(decibels[spoken.speech])), 1),
        round(float(np.percentile(decibels, 5)), 1),
    )
    return facts, band_levels(audio.samples, audio.rate), fingerprint.fingerprint(narrow).view(np.uint16)


def inspect_audio(data: DataDir, inventory: Path, detector: str) -> None:
    found = {}
    with (
        write_archive(inventory.with_name(LEVELS)) as write_levels,
        write_archive(inventory.with_name(FINGERPRINTS)) as write_print,
    ):
        for utterance, result in map_utterances(data, lambda audio: _inspected(audio, detector)):
            found[utterance] = asdict(Inspected(fault=str(result)) if isinstance(result, InputError) else result[0])
            if not isinstance(result, InputError):
                write_levels(utterance, result[1].astype(np.float32))
                write_print(utterance, result[2].astype(np.float32))
    write_text(inventory, to_json(found))


def read_inventory(path: Path) -> dict[str, Inspected]:
    return {utterance: Inspected(**facts) for utterance, facts in read_json(path).items()}


def part_count(corpus: DataDir) -> int:
    return math.ceil(len(corpus.wav) / _RECORDINGS_PER_PART)


def measure_files(layout: Layout, name: str) -> list[Path]:
    return [layout.inspected(part + 1) / name for part in range(part_count(DataDir.read(layout.corpus)))]


def read_measures(layout: Layout, name: str) -> Iterator[tuple[str, Array]]:
    return (entry for path in measure_files(layout, name) for entry in read_table(f"ark:{path}"))


def find_copies(
    corpora: Sequence[tuple[Layout, DataDir, Mapping[str, Inspected]]],
) -> list[tuple[tuple[int, str], ...]]:
    """Pairs of utterances with the same sound, each as its corpus's place and its name.

    Within a corpus, parts of one file are not compared: turns may overlap, and their speakers share a fold anyway.
    """
    names: list[tuple[int, str]] = []
    prints, files = [], []
    alike: dict[str, list[int]] = defaultdict(list)
    for number, (layout, data, inventory) in enumerate(corpora):
        for utterance, halves in read_measures(layout, FINGERPRINTS):
            alike[inventory[utterance].checksum].append(len(names))
            names.append((number, utterance))
            prints.append(halves.astype(np.uint16).view(np.uint32))
            files.append(f"{number} {data.wav[data.segment(utterance).recording] if data.segments else utterance}")
    exact = {(group[0], other) for group in alike.values() for other in group[1:]}
    found = fingerprint.copies(prints, np.unique(files, return_inverse=True)[1])
    return [(names[one], names[other]) for one, other in sorted(exact | set(found))]
