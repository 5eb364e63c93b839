"""Write each utterance's vector under a trained model."""

import os
import re
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import isogloss
from isogloss.commands.inputs import Inputs, add_inputs
from isogloss.errors import InputError
from isogloss.io.files import atomic_output
from isogloss.io.program import Program

program = Program(__doc__, "isogloss embed")
program.option("output", "", "a new NAME.npz, or NAME.ark or NAME.scp for both of those; by default, text is printed")
program.option("overwrite", False, "replace the output if it exists")
program.option("link", "", "the chain whose vectors to write; by default, the model's first narrow embedding")
add_inputs(program)


def _targets(options: Namespace) -> list[Path]:
    if (path := Path(options.output)).suffix not in (".npz", ".ark", ".scp"):
        raise InputError(f"--output should end in .npz, .ark or .scp, and {path} does not")
    targets = [path] if path.suffix == ".npz" else [path.with_suffix(".ark"), path.with_suffix(".scp")]
    if (present := list(filter(os.path.exists, targets))) and not options.overwrite:
        raise InputError(f"{present[0]} exists already: name another --output, or give --overwrite")
    return targets


def main(options: Namespace) -> int:
    import numpy as np

    from isogloss.inference.vectors import vector_link
    from isogloss.io.tables import write_archive
    from isogloss.io.utterances import map_parts

    targets, model = _targets(options) if options.output else [], isogloss.load(options.model)
    vector_link(model.tree, options.link)
    inputs = Inputs(options)

    def parts(source: Any) -> list[tuple[str, Any]]:
        return map_parts(
            source, lambda audio: model.vector(audio, options.link).tolist(), model.sample_rate, inputs.apart
        )

    found = ((name, np.array(vector, np.float32)) for name, _, vector in inputs.results(model, parts, not targets))

    def keyed() -> Iterator[tuple[str, Any]]:
        """A key of Kaldi's has no spaces, so they are written as in a URL. A file that is given twice comes once."""
        seen = set()
        for name, vector in found:
            if (key := re.sub(r"[\s%\udc80-\udcff]", lambda odd: quote(os.fsencode(odd[0])), name)) not in seen:
                seen.add(key)
                yield key, vector

    if len(targets) == 1:
        rows = list(found)
        with atomic_output(targets[0]) as stream:
            np.savez(stream, keys=np.array([name for name, _ in rows], str), vectors=np.array([row for _, row in rows]))
    elif targets:
        with write_archive(targets[0].absolute(), targets[1]) as write:
            for key, vector in keyed():
                write(key, vector)
    else:
        for key, vector in keyed():
            print(key, " [", *(f"{value:.7g}" for value in vector), "]")
    return 1 if inputs.failures else 0
