"""Stages 0 and 1 for a user's own vectors, which take the place of audio and features."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from isogloss.corpora.combining import namesakes
from isogloss.errors import InputError, some_of
from isogloss.io.data_dir import DataDir
from isogloss.io.files import update_text
from isogloss.io.tables import open_vectors
from isogloss.io.text_tables import format_pairs
from isogloss.stages.features import SOURCES
from isogloss.stages.preparation import deal_folds, report_losses, write_prepared
from isogloss.stages.testing import with_known_classes

_RATE = 16000  # no link reads it


def _with_vectors(vectors: Path, corpora: Sequence[DataDir]) -> Iterator[DataDir]:
    table = open_vectors(vectors)
    owners: dict[int, dict[tuple[int, str], str]] = defaultdict(dict)
    for number, data in enumerate(corpora):
        if not (keys := [key for key in data.utt2spk if key in table]):
            raise InputError(f"{vectors} has none of the utterances, such as {min(data.utt2spk)}: use those names")
        report_losses(dict.fromkeys(data.utt2spk.keys() - keys, f"{vectors} lacks it"), len(data.utt2spk))
        for key in keys:
            owners[hash(table[key].tobytes())][number, data.utt2spk[key]] = key
        yield data.subset(keys)
    if copies := [" = ".join(own.values()) for own in owners.values() if len(own) > 1]:
        raise InputError(
            f"the same vector is listed under different speakers or corpora, so it could be both trained on and "
            f"tested: {some_of(copies, 4)}. Remove the copies"
        )


def prepare_vector_data(vectors: Path, root: Path, tests: Sequence[Path], folds: int, seed: int) -> None:
    known, *others = (DataDir.read(folder / "corpus") for folder in (root, *tests))
    for other in others:
        namesakes(known, other, "the training corpus and a test corpus")
    data, *tested = _with_vectors(vectors, [known, *(with_known_classes(known, other) for other in others)])
    write_prepared(root / "data", data, _RATE, [], 0.0, deal_folds(data, folds, seed), [])
    for folder, own in zip(tests, tested, strict=True):
        own.write(folder / "data")
    # Their lengths are unknown, so all count as one second.
    update_text(root / "feats" / SOURCES, format_pairs({key: f"{key} 0 1 1" for key in data.utt2spk}))
    update_text(root / "feats" / "sample_rate", f"{_RATE}\n")
