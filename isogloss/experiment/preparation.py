"""Stage 0: look at every recording, then deal the usable ones' speakers into folds."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from isogloss.audio import Audio
from isogloss.errors import InputError, some_of
from isogloss.evaluation.folds import check_class_sizes, deal, rotations
from isogloss.experiment.layout import Layout
from isogloss.features.bandwidth import bandwidth
from isogloss.files import read_json, to_json, write_text
from isogloss.kaldi.data_dir import DataDir
from isogloss.kaldi.utterances import map_utterances

log = logging.getLogger(__name__)

MOST_LOST = 0.1
_SHORTEST_SECONDS = 0.2


@dataclass(frozen=True)
class Inspected:
    rate: int = 0
    seconds: float = 0.0
    bandwidth: float = 0.0
    checksum: str = ""  # of the samples, so it is the same in any lossless format; empty for silence
    fault: str = ""

    @classmethod
    def of(cls, audio: Audio) -> "Inspected":
        if audio.seconds < _SHORTEST_SECONDS:
            raise InputError(f"it has only {len(audio.samples)} samples")
        sounding = np.ptp(audio.samples) > 0
        checksum = hashlib.sha256(audio.samples.data).hexdigest()[:24] if sounding else ""
        return cls(audio.rate, audio.seconds, bandwidth(audio.samples, audio.rate), checksum)


def inspect_audio(data: DataDir, inventory: Path) -> None:
    found = {
        utterance: asdict(Inspected(fault=str(result)) if isinstance(result, InputError) else result)
        for utterance, result in map_utterances(data, Inspected.of)
    }
    write_text(inventory, to_json(found))


def read_inventory(path: Path) -> dict[str, Inspected]:
    return {utterance: Inspected(**facts) for utterance, facts in read_json(path).items()}


def report_losses(lost: Mapping[str, str], total: int) -> None:
    """Names each utterance that is left out, and refuses if the rest would no longer be the corpus."""
    reasons = [f"{utterance} ({reason})" for utterance, reason in sorted(lost.items())]
    if len(lost) > MOST_LOST * total:
        raise InputError(
            f"{len(lost)} of {total} utterances are unusable, and the limit is {MOST_LOST:.0%}. "
            f"Mend or remove {some_of(reasons, 4)}"
        )
    for reason in reasons:
        log.warning("skipping %s", reason)


def _check_copies(data: DataDir, inventory: Mapping[str, Inspected]) -> None:
    copies = defaultdict(list)
    for utterance in data.utt2spk:
        if inventory[utterance].checksum:
            copies[inventory[utterance].checksum].append(utterance)
    leaking = []
    for group in (group for group in copies.values() if len(group) > 1):
        named = " = ".join(f"{utterance} ({data.wav[data.segment(utterance).recording]})" for utterance in group[:3])
        if len({data.utt2spk[utterance] for utterance in group}) > 1:
            leaking.append(named)
        else:
            log.warning("one speaker has the same recording twice: %s", named)
    if leaking:
        raise InputError(
            f"the same recording is listed under different speakers, so it could be both trained on and tested: "
            f"{some_of(leaking, 4)}. Remove the copies, or give them one speaker"
        )


def usable_data(layout: Layout) -> DataDir:
    """The corpus without its unreadable recordings."""
    corpus, inventory = DataDir.read(layout.corpus), read_inventory(layout.inventory)
    report_losses({utterance: facts.fault for utterance, facts in inventory.items() if facts.fault}, len(inventory))
    data = corpus.subset(utterance for utterance in corpus.utt2spk if not inventory[utterance].fault)
    _check_copies(data, inventory)
    return data


def prepare_data(layout: Layout, folds: int, seed: int, highest_rate: int) -> None:
    data, inventory = usable_data(layout), read_inventory(layout.inventory)
    labels = data.spk2lang()
    if not data.spk2fold:
        # Two speakers cannot be three folds, and an inner model needs a speaker of each class too.
        check_class_sizes(labels, max(folds, 3))
        data.spk2fold = deal(labels, data.spk2gender, folds, seed)
    for rotation in rotations(data.spk2fold, labels, seed):
        check_class_sizes(labels, 2)
        if untrained := set(labels.values()) - {labels[speaker] for speaker in rotation.test.split.train}:
            raise InputError(
                f"all speakers of {some_of(sorted(untrained))} are in {rotation.name}, so none is left to train on: "
                "spread them over the folds"
            )
    # One rate for all, and never above any recording's own: an empty band would tell which recording it is.
    lowest, narrowest = min((inventory[utterance].rate, utterance) for utterance in data.utt2spk)
    if lowest < min(highest_rate, max(facts.rate for facts in inventory.values())):
        log.warning("all audio is resampled to %d Hz, the rate of %s", lowest, narrowest)
    data.write(layout.data)
    write_text(layout.rate_file, f"{min(lowest, highest_rate)}\n")
    write_text(layout.classes_file, "".join(f"{label}\n" for label in data.classes()))
