#!/usr/bin/env python3
"""Run every benchmark of speed in turn, and print their tables. It takes some hours and 60 GB of disk."""

import subprocess
import sys
from argparse import Namespace
from pathlib import Path

from harness import benchmark_program

from isogloss.errors import InputError

program = benchmark_program(__doc__)


def main(options: Namespace) -> None:
    models = [options.work / "recipes" / name / "model" for name in ("default", "whisper-base", "whisper")]
    parts = {"recipes": [], "against_kaldi": [], "executables": [], "library": [], "interfaces": [*models, "gender"]}
    for name, more in parts.items():
        print(f"## {name}.py\n", flush=True)
        words = [
            Path(__file__).with_name(f"{name}.py"),
            f"--core={options.core}",
            options.corpus,
            options.work / name,
            *more,
        ]
        if subprocess.run([sys.executable, *map(str, words)], check=False).returncode:
            raise InputError(f"{name}.py failed, for the reason above")


if __name__ == "__main__":
    program.run(main)
