"""The card that travels with a model. It names no speaker and no path."""

from collections import Counter

from isogloss.evaluation.protocols import FULL
from isogloss.experiment.inventory import read_inventory
from isogloss.experiment.votes import Experiment
from isogloss.files import read_json
from isogloss.fusion.selection import Fusion
from isogloss.model import DESCRIPTION
from isogloss.own_files import write_own
from isogloss.report.headline import all_results, fusion_by_protocol, headline, meaning_of
from isogloss.report.tables import Table, markdown_text


def write_card(experiment: Experiment, tests: int) -> None:
    layout, data = experiment.layout, experiment.data
    results, fusion = all_results(layout, tests), Fusion.from_stored(read_json(layout.model / DESCRIPTION)["fusion"])
    inventory, calibration_errors = read_inventory(layout.inventory), read_json(layout.calibration_errors)
    hours = sum(inventory[utterance].seconds for utterance in layout.seconds(FULL)) / 3600
    speakers = Counter(data.spk2lang().values())
    measured = [
        (name, meaning_of(name), result.figure, calibration_errors.get(name, ""))
        for name, result in fusion_by_protocol(results).items()
    ]
    parts = [
        "# Accent model",
        *map(markdown_text, headline(results, experiment)),
        "Use it with `isogloss classify THIS_FOLDER FILE...`. It always answers one of the classes below, whatever the "
        f"speaker's accent, and gives each the same prior. It works at {layout.rate()} Hz.",
        "## Classes and data",
        f"Trained on {len(data.utt2spk)} utterances of {len(data.spk2fold)} speakers, {hours:.2f} hours in all. "
        "The corpus's own licence may bind this model too.",
        Table(("class", "speakers"), sorted(speakers.items())).markdown(),
        "## Measured accuracy",
        "A protocol's figure is for the same method trained without the speakers tested. The calibration error is the "
        "mean gap between the stated probability and the accuracy.",
        Table(("protocol", "meaning", "balanced accuracy", "calibration error"), measured, decimals=3).markdown(),
        "## Systems",
        Table(("system", "weight"), sorted(fusion.weights.items()), decimals=2).markdown(),
    ]
    if familiar := fusion.familiar:
        parts.append("For speech as like the training speech as a whole recording of the corpus, these take over.")
        parts.append(Table(("system", "weight"), sorted(familiar.weights.items()), decimals=2).markdown())
    write_own(layout.model, {"README.md": "\n\n".join(parts) + "\n"})
