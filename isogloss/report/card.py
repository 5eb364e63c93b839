"""The card that travels with a model. It names no speaker and no path."""

from collections import Counter
from collections.abc import Mapping

from isogloss.accent_model import AccentModel
from isogloss.evaluation.protocols import PROTOCOLS
from isogloss.evaluation.results import read_results
from isogloss.experiment.votes import Experiment
from isogloss.report.headline import fusion_by_protocol, headline
from isogloss.report.tables import Table


def model_card(
    model: AccentModel, experiment: Experiment, hours: float, calibration_errors: Mapping[str, float]
) -> str:
    data, results = experiment.data, read_results(experiment.layout.fold_results)
    speakers = Counter(data.spk2lang().values())
    measured = [
        (name, PROTOCOLS[name].meaning, result.figure, calibration_errors.get(name, ""))
        for name, result in fusion_by_protocol(results).items()
    ]
    parts = [
        "# Accent model",
        *headline(results, data),
        "Use it with `isogloss classify THIS_FOLDER FILE...`. It always answers one of the classes below, whatever the "
        f"speaker's accent, and gives each the same prior. It works at {model.sample_rate} Hz.",
        "## Classes and data",
        f"Trained on {len(data.utt2spk)} utterances of {len(data.spk2fold)} speakers, {hours:.2f} hours in all. "
        "The corpus's own licence may bind this model too.",
        Table(("class", "speakers"), sorted(speakers.items())).markdown(),
        "## Measured accuracy",
        "Each figure is for the same method trained without the speakers tested. The calibration error is the mean gap "
        "between the stated probability and the accuracy.",
        Table(("protocol", "meaning", "balanced accuracy", "calibration error"), measured, decimals=3).markdown(),
        "## Systems",
        Table(("system", "weight"), sorted(model.fusion.weights.items()), decimals=2).markdown(),
    ]
    if familiar := model.fusion.familiar:
        parts.append("For speech as like the training speech as a whole recording of the corpus, these take over.")
        parts.append(Table(("system", "weight"), sorted(familiar.weights.items()), decimals=2).markdown())
    return "\n\n".join(parts) + "\n"
