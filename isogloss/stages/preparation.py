"""Stage 0, once every recording has been inspected: the usable utterances, their folds, and the band to work in."""

import logging
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError, some_of
from isogloss.evaluation.background import own_classes
from isogloss.evaluation.confounds import shared_band, telling_cues
from isogloss.evaluation.folds import check_class_sizes, folds_of
from isogloss.evaluation.groups import assign_folds
from isogloss.features.voice import GENDERS
from isogloss.io.data_dir import DataDir
from isogloss.io.files import to_json
from isogloss.io.own_files import write_own
from isogloss.io.text_tables import format_pairs
from isogloss.stages.inventory import LEVELS, Inspected, Inventory, find_copies

log = logging.getLogger(__name__)

FINDINGS = "findings.json"  # what a reader of the figures must know
MOST_LOST = 0.1
_TELEPHONE_RATE = 8000
_ABOVE_MENS_PITCH = 200  # Hz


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


def _check_copies(inventory: Inventory) -> None:
    data = inventory.corpus
    leaking = []
    for pair in find_copies([inventory]):
        named = " = ".join(f"{utterance} ({data.wav[data.segment(utterance).recording]})" for _, utterance in pair)
        if len({data.utt2spk[utterance] for _, utterance in pair}) > 1:
            leaking.append(named)
        else:
            log.warning("one speaker has the same recording twice: %s", named)
    if leaking:
        raise InputError(
            "the same recording, or a re-encoded or trimmed copy of it, is listed under different speakers, so it "
            f"could be both trained on and tested: {some_of(leaking, 4)}. Remove the copies, or give them one speaker"
        )


def usable_data(inventory: Inventory) -> DataDir:
    """The corpus without the utterances that cannot be read or have no speech."""
    lost = {utterance: facts.fault for utterance, facts in inventory.facts.items() if facts.fault}
    report_losses(lost, len(inventory.facts))
    _check_copies(inventory)
    data = inventory.corpus.subset(inventory.corpus.utt2spk.keys() - lost.keys())
    data.close_segments(lambda key: inventory.facts[key].seconds)
    return data


def durations(data: DataDir, inventory: Inventory) -> dict[str, str]:
    return {"utt2dur": format_pairs({key: f"{inventory.facts[key].seconds:.3f}" for key in data.utt2spk})}


def deal_folds(data: DataDir, folds: int, seed: int) -> list[str]:
    """Returns a warning if some recording lies in several folds."""
    # Two speakers cannot be three folds, and an inner model needs a speaker of each class too.
    check_class_sizes(data.speakers_by_class(), 2 if data.spk2fold else max(folds, 3))
    divided = assign_folds(data, folds, seed)
    for fold in folds_of(data, seed):
        if untrained := set(data.classes()) - {
            label for key, label in data.utt2lang.items() if data.utt2spk[key] in fold.test.split.train
        }:
            raise InputError(
                f"all speakers of {some_of(sorted(untrained))} are in {fold.name}, so none is left to train on: "
                "spread them over the folds"
            )
    return [
        f"{len(divided)} recording(s) have speakers in several folds, as the corpus allows nothing else. "
        "Their rooms are both trained on and tested, which may flatter the figures below."
    ] * bool(divided)


class _Speakers:
    """Means over each speaker's utterances, or over those of a class that share a recording."""

    def __init__(self, data: DataDir) -> None:
        self._members = defaultdict(list)
        for utterance, label in data.utt2lang.items():
            self._members[label, data.group(utterance)].append(utterance)
        self.classes = np.unique([label for label, _ in self._members], return_inverse=True)[1]

    def means(self, values: Mapping[str, Any]) -> Array:
        return np.array([np.mean([values[key] for key in own], axis=0) for own in self._members.values()])


def _warnings(speakers: _Speakers, usable: Mapping[str, Inspected]) -> list[str]:
    codecs = sorted({facts.codec for facts in usable.values()})
    measures = {
        "level": {key: [facts.level] for key, facts in usable.items()},
        "noise floor": {key: [facts.noise_floor] for key, facts in usable.items()},
        "length": {key: [math.log(facts.seconds)] for key, facts in usable.items()},
        "codec": {key: [float(facts.codec == codec) for codec in codecs] for key, facts in usable.items()},
    }
    cues = telling_cues({name: speakers.means(values) for name, values in measures.items()}, speakers.classes)
    told = ", ".join(f"{accuracy:.0f}% by their {name}" for name, accuracy in cues.items())
    return [
        f"The recordings give the class away without their speech: {told}, where chance is "
        f"{100 / (speakers.classes.max() + 1):.0f}%. The figures below may owe as much to that as to the voices."
    ] * bool(cues)


def prepare_data(inspected: Inventory, directory: Path, folds: int, seed: int, highest_rate: int) -> None:
    data, inventory = usable_data(inspected), inspected.facts
    divided, speakers, notes = deal_folds(data, folds, seed), _Speakers(data), []
    warnings = _warnings(speakers, {key: inventory[key] for key in data.utt2spk}) + divided
    if silent := sorted(set(inspected.corpus.classes()) - set(data.classes())):
        notes.append(f"Left out, since they have no usable speech: the classes {some_of(silent)}.")

    # One rate for all, and never above any recording's own: an empty band would tell which recording it is.
    lowest, narrowest = min((inventory[utterance].rate, utterance) for utterance in data.utt2spk)
    if lowest < min(highest_rate, max(facts.rate for facts in inventory.values())):
        log.warning("all audio is resampled to %d Hz, the rate of %s", lowest, narrowest)
    rate, levels = min(lowest, highest_rate), speakers.means(dict(inspected.measures(LEVELS)))
    if band := shared_band(levels, speakers.classes, _ABOVE_MENS_PITCH * (data.classes() == GENDERS), rate / 2):
        rate = min(rate, max(_TELEPHONE_RATE, 1000 * math.ceil(band[1] / 500)))
        notes.append(
            f"The classes differ in bandwidth, as when one is telephone speech. So only the band that they share is "
            f"used: {band[0]:.0f} to {band[1]:.0f} Hz."
        )
    reached = float(np.percentile([inventory[key].bandwidth for key in data.utt2spk], 10))  # by most recordings
    write_prepared(directory, data, rate, band, reached, warnings, notes, durations(data, inspected))


def _on_corpora(data: DataDir) -> list[str]:
    homes = defaultdict(set)
    for key, label in data.utt2lang.items():
        homes[label].add(data.spk2corpus.get(data.utt2spk[key]))
    confined = [label for label in own_classes(data.classes()) if len(homes[label]) == 1]
    return [
        f"Only one corpus each has the classes {some_of(confined, 12)}. No figure shows how those hold on another."
    ] * bool(confined and len(set(data.spk2corpus.values())) > 1)


def write_prepared(
    directory: Path,
    data: DataDir,
    rate: int,
    band: Sequence[float],
    reached: float,
    warnings: list[str],
    notes: list[str],
    more: Mapping[str, str] | None = None,
) -> None:
    for line in (*warnings, *notes):
        log.warning("%s", line)
    facts = {
        "sample_rate": f"{rate}\n",
        "band": " ".join(f"{edge:g}" for edge in band) + "\n",
        "bandwidth": f"{reached}\n",
        "one_text": "true\n" if data.has_one_text() else None,
        "classes": "".join(f"{label}\n" for label in data.classes()),
        FINDINGS: to_json({"warnings": warnings, "notes": notes + _on_corpora(data)}),
    }
    write_own(directory, data.tables() | {"utt2dur": None} | dict(more or {}) | facts)
