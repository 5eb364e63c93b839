"""What stage 0 measures of each utterance, and the copies that those measures reveal."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from isogloss.arrays import Array
from isogloss.corpora.shards import COUNT
from isogloss.errors import InputError
from isogloss.features import fingerprint
from isogloss.features.bandwidth import band_levels, bandwidth
from isogloss.io.audio import Audio, resample
from isogloss.io.data_dir import DataDir
from isogloss.io.files import read_json, read_text, to_json, write_text
from isogloss.io.tables import read_table, write_archive
from isogloss.io.utterances import map_utterances
from isogloss.speech.screening import heard

FACTS, LEVELS, FINGERPRINTS = "audio.json", "band-levels.ark", "fingerprints.ark"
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


def inspect_audio(data: DataDir, folder: Path, detector: str) -> None:
    found = {}
    with (
        write_archive(folder / LEVELS) as write_levels,
        write_archive(folder / FINGERPRINTS) as write_print,
    ):
        for utterance, result in map_utterances(data, lambda audio: _inspected(audio, detector)):
            found[utterance] = asdict(Inspected(fault=str(result)) if isinstance(result, InputError) else result[0])
            if not isinstance(result, InputError):
                write_levels(utterance, result[1].astype(np.float32))
                write_print(utterance, result[2].astype(np.float32))
    write_text(folder / FACTS, to_json(found))


class Inventory:
    """A corpus, with what was found in the shards of its inspection: `folder/1` and up."""

    def __init__(self, corpus: Path, folder: Path) -> None:
        self.corpus, self.facts = DataDir.read(corpus), dict[str, Inspected]()
        self._parts = [folder / str(part + 1) for part in range(int(read_text(folder / COUNT)))]
        for part in self._parts:
            self.facts |= {utterance: Inspected(**facts) for utterance, facts in read_json(part / FACTS).items()}

    def measures(self, name: str) -> Iterator[tuple[str, Array]]:
        return (entry for part in self._parts for entry in read_table(f"ark:{part / name}"))


def find_copies(corpora: Sequence[Inventory]) -> list[tuple[tuple[int, str], ...]]:
    """Pairs of utterances with the same sound, each as its corpus's place and its name.

    Within a corpus, parts of one file are not compared: turns may overlap, and their speakers share a fold anyway.
    """
    names: list[tuple[int, str]] = []
    prints, files = [], []
    alike: dict[str, list[int]] = defaultdict(list)
    for number, inventory in enumerate(corpora):
        data = inventory.corpus
        for utterance, halves in sorted(inventory.measures(FINGERPRINTS), key=lambda entry: entry[0]):
            alike[inventory.facts[utterance].checksum].append(len(names))
            names.append((number, utterance))
            prints.append(halves.astype(np.uint16).view(np.uint32))
            files.append(f"{number} {data.wav[data.segment(utterance).recording] if data.segments else utterance}")
    exact = {(group[0], other) for group in alike.values() for other in group[1:]}
    found = fingerprint.copies(prints, np.unique(files, return_inverse=True)[1])
    return [(names[one], names[other]) for one, other in sorted(exact | set(found))]
