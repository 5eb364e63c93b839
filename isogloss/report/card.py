"""The card that travels with a model. It names no speaker and no path."""

from isogloss.fusion.selection import Fusion
from isogloss.inference.storage import DESCRIPTION
from isogloss.io.files import read_json
from isogloss.io.own_files import write_own
from isogloss.report.analyses import recall_by_seconds
from isogloss.report.experiment import Experiment
from isogloss.report.headline import headline, meaning_of
from isogloss.report.tables import Table, markdown_text
from isogloss.stages.calibrating import CHECKS


def _weights(fusion: Fusion) -> str:
    rows = [(name, weight, fusion.half_seconds.get(name, "")) for name, weight in sorted(fusion.weights.items())]
    width = 3 if fusion.half_seconds else 2
    return Table(("system", "weight", "half of it at, s")[:width], [row[:width] for row in rows], decimals=2).markdown()


def _on_unknown(checks: dict[str, dict[str, float]]) -> list[str]:
    names = dict.fromkeys(name for own in checks.values() for name in own if name != "calibration error")
    rows = [[name, *(own.get(name, "") for own in checks.values())] for name in names]
    return [
        "## Unknown speech",
        "Its own classes should seldom be `unknown`, and all else often. A class is left out by striking it from the "
        "scores of its own held-out speakers. The systems had trained on that class, so speech that they never heard "
        "may be harder to tell. Rows that start with `unknown` are of real held-out speech with that label.",
        Table(["measure", *checks], rows, decimals=2).markdown(),
    ] * bool(rows)


def write_card(experiment: Experiment, credit: str) -> None:
    root, data, label = experiment.root, experiment.data, markdown_text(experiment.label)
    model, checks = read_json(root / "model" / DESCRIPTION), read_json(experiment.fusion / CHECKS)
    errors = {name: own["calibration error"] for name, own in checks.items()}
    fusion, hours = (
        Fusion.from_stored(model["fusion"]),
        f", {experiment.hours:.2f} hours in all" * bool(experiment.hours),
    )
    copies = f", and {experiment.settings['copies']} varied copies of each" * (experiment.settings["copies"] != "0")
    measured = [(name, meaning_of(name), row.figure, errors.get(name, "")) for name, row in experiment.answers.items()]
    parts = [
        f"# {label.capitalize()} model",
        *map(markdown_text, headline(experiment)),
        "Use it with `isogloss classify THIS_FOLDER FILE...`. "
        + (
            "It answers one of the classes below, or `unknown` for speech that is unlike them all"
            if model["rejection"]
            else f"It always answers one of the classes below, whatever the speaker's {label}"
        )
        + ". It gives each class the same prior, and "
        + ("takes an scp or ark file of vectors." if model["vector_dim"] else f"works at {model['sample_rate']} Hz."),
        *(
            markdown_text(
                f"It needs the link {kind}, from {about.get('package') or about['file']}, which is not in it."
            )
            for kind, about in model["code"].items()
        ),
        "## Classes and data",
        f"Trained on {len(data.utt2spk)} utterances of {len(data.spk2fold)} speakers{hours}{copies}."
        + " The corpus's own licence may bind this model too." * (not credit),
        Table(("class", "speakers"), sorted(data.speakers_by_class().items())).markdown(),
        "## Measured accuracy",
        "A protocol's figure is for the same method, trained without the speakers tested and made to choose a class. "
        "The calibration error is the mean gap between the stated probability and the accuracy.",
        Table(("protocol", "meaning", "balanced accuracy", "calibration error"), measured, decimals=3).markdown(),
        "Each class's recall in per cent on new speakers, by seconds of speech, with the number of clips tested:",
        recall_by_seconds(experiment).markdown(),
        *_on_unknown(checks),
        "## Systems",
        _weights(fusion),
    ]
    if fusion.same_text:
        parts += ["These take their place for a reading of the text that training heard.", _weights(fusion.same_text)]
    parts += ["## Credit and licence", credit.strip()] * bool(credit)
    write_own(root / "model", {"README.md": "\n\n".join(parts) + "\n"})
