#!/usr/bin/env python3
"""Print every table of speed in docs/figures.md. All of it takes about five hours on two cores, and 50 GB of disk."""

import subprocess
import sys
from argparse import Namespace
from pathlib import Path

from harness import benchmark_program
from recipes import CONFIGURATIONS

from isogloss.errors import InputError

PARTS = ("configurations", "swap", "scale", "wide", "against_kaldi", "executables", "library", "interfaces")
CLASSIFYING = ("default", "acoustic")

program = benchmark_program(__doc__)
program.option("only", ",".join(PARTS), "the parts to run")
program.option("configurations", CONFIGURATIONS, "the recipe's configurations to run")


def command(part: str, options: Namespace) -> list[object]:
    if part in PARTS[:4]:
        only = options.configurations if part == "configurations" else part
        return ["recipes.py", f"--only={only}", options.corpus, options.work / "recipes"]
    trained = filter(Path.exists, (options.work / "recipes" / name / "model" for name in CLASSIFYING))
    return [
        f"{part}.py",
        options.corpus,
        options.work / part,
        *([*trained, "accent", "gender"] if part == "interfaces" else []),
    ]


def main(options: Namespace) -> None:
    if unknown := set(options.only.split(",")) - set(PARTS):
        raise InputError(f"there is no part {unknown.pop()}: choose from {', '.join(PARTS)}")
    for part in options.only.split(","):
        print(f"## {part}\n", flush=True)
        script, *words = map(str, command(part, options))
        if subprocess.call([sys.executable, Path(__file__).with_name(script), f"--core={options.core}", *words]):
            raise InputError(f"{part} failed, for the reason above")


if __name__ == "__main__":
    program.run(main)
