"""Stages 2 and 3 by Kaldi's UBM and i-vector programs, with the settings of its speaker recognition recipes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from isogloss.arrays import Array
from isogloss.gmm.diagonal import DiagonalGmm
from isogloss.gmm.model_files import read_gmm, write_gmm
from isogloss.gmm.ubm_training import affordable_size
from isogloss.io.files import copy_file
from isogloss.links.embeddings import Ivector
from isogloss.parallel import thread_count
from isogloss.stages.kaldi.binaries import Workspace

Utterances = Iterable[tuple[str, Array]]

_FEWEST_ITERATIONS = 5  # Kaldi's T starts at random
# Its recipes prune at 0.025. A model must give the same i-vectors from our posteriors, which are hardly pruned.
_POSTERIORS = ("--n=20", "--min-post=0.001")


def train_ubm(space: Workspace, utterances: Utterances, gaussians: int, iterations: int, seed: int) -> DiagonalGmm:
    frames = 0

    def counted() -> Iterator[tuple[str, Array]]:
        nonlocal frames
        for key, values in utterances:
            frames += len(values)
            yield key, values

    features = space.write("train.ark", counted())
    size = affordable_size(gaussians, frames)
    sizes = f"--num-gauss={size}", f"--num-gauss-init={max(1, size // 2)}"
    start = "--num-iters=20", "--num-frames=500000", f"--srand={seed}", "--num-threads=1"
    space.run("gmm-global-init-from-feats", *sizes, *start, features, "final.dubm")
    space.run("gmm-gselect", f"--n={min(30, size)}", "final.dubm", features, "ark:gselect.ark")
    for _ in range(iterations):
        space.run("gmm-global-acc-stats", "--gselect=ark:gselect.ark", "final.dubm", features, "sums.acc")
        space.run("gmm-global-est", "--remove-low-count-gaussians=false", "final.dubm", "sums.acc", "final.dubm")
    return read_gmm(space.path / "final.dubm")


class KaldiIvectors:
    """Extractors under one UBM. The frames and their posteriors are written once, for every rank."""

    def __init__(
        self, space: Workspace, ubm: DiagonalGmm, parts: Mapping[str, tuple[Sequence[str], Utterances]]
    ) -> None:
        """`parts` names sets of keys and frames. The first is the training set."""
        self._space, self._keys = space, {name: keys for name, (keys, _) in parts.items()}
        write_gmm(space.path / "final.dubm", ubm)
        space.run("gmm-global-to-fgmm", "final.dubm", "final.ubm")
        for name, (_, utterances) in parts.items():
            features = space.write(f"{name}.ark", utterances)
            space.run("gmm-global-get-post", *_POSTERIORS, "final.dubm", features, f"ark:{name}.post")

    def _tables(self, part: str) -> tuple[str, str]:
        return f"ark:{part}.ark", f"ark,s,cs:{part}.post"

    def train(self, link: Ivector) -> None:
        run, tables = self._space.run, self._tables(next(iter(self._keys)))
        run("ivector-extractor-init", f"--ivector-dim={link.rank}", "--use-weights=false", "final.ubm", "final.ie")
        for _ in range(max(link.iterations, _FEWEST_ITERATIONS)):
            # With more threads, the order of its sums and so its result would change from run to run.
            run(
                "ivector-extractor-acc-stats",
                "--num-threads=1",
                "--compute-auxf=false",
                "final.ie",
                *tables,
                "sums.acc",
            )
            run("ivector-extractor-est", "final.ie", "sums.acc", "final.ie")

    def save(self, path: Path) -> None:
        copy_file(self._space.path / "final.ie", path)

    def extract(self, part: str) -> Utterances:
        options = f"--num-threads={thread_count()}", "--compute-objf-change=false"
        keys = self._keys[part]
        return zip(
            keys,
            self._space.output("ivector-extract", *options, "final.ie", *self._tables(part), keys=keys),
            strict=True,
        )
