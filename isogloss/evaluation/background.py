"""Classes of speech that teach a model to answer `unknown`. They are trained on, and count in no accuracy."""

from collections.abc import Sequence

UNKNOWN = "unknown"


def own_classes(labels: Sequence[str]) -> list[str]:
    """Those that are not `unknown` or `unknown-KIND`, if that leaves any to tell apart."""
    own = [label for label in labels if label.partition("-")[0] != UNKNOWN]
    return own if len(own) > 1 else list(labels)
