"""Make a recipe for your own corpus, to run and to edit."""

import os
import shlex
import shutil
import sys
from argparse import Namespace
from pathlib import Path

from isogloss.commands.upgrade import link_shared
from isogloss.errors import InputError
from isogloss.files import write_text
from isogloss.installation import RESOURCES
from isogloss.kaldi.options import Program

program = Program(__doc__, "isogloss new")
program.argument("directory", "the recipe's folder, which must be new or empty", type=Path)
program.argument(
    "--corpus",
    "a CSV, TSV or workbook with the columns path, speaker and accent or gender "
    "(optional: gender, fold, text, start, end, channel), "
    "a Kaldi data directory, "
    "folders accent/speaker/*, or Common Voice, OpenSLR 83, TIMIT, ABI-1 or the Speech Accent Archive as released",
    type=Path,
    required=True,
    metavar="PATH",
)
program.argument(
    "--test-corpus", "a further corpus to test on; give it once for each", action="append", default=[], metavar="PATH"
)
program.option(
    "task", "auto", "auto is gender for a sheet with that column and no accent", choices=("auto", "accent", "gender")
)

_RUN = """#!/usr/bin/env bash
# Telling {task} in your corpus. Settings are in conf/default.conf; ./run.sh --help lists the options.
recipe=$(cd -P "$(dirname "$0")" && pwd)

if [ ! -d "$recipe/steps" ] && ! isogloss upgrade "$recipe" 2>/dev/null; then
  echo "run.sh: error: the isogloss that made this recipe has moved. Install it, and run: isogloss upgrade $recipe" >&2
  exit 1
fi
# shellcheck source=/dev/null
. "$recipe/utils/options.sh"

# A path is given from this folder, so that a copy of the project reads its own files, and then in full.
corpus=$(nearby {corpus})
ISOGLOSS_AUDIO_ROOT=$(nearby {root})  # where relative paths in a wav.scp start
export ISOGLOSS_AUDIO_ROOT
exec "$recipe/steps/{task}_stages.sh" "$recipe" prepare_csv.py "$corpus" "$@"
"""
_PATH = """# shellcheck shell=bash
# Source this to put the executables on the PATH.
[ -n "${{ISOGLOSS_PYTHON:-}}" ] || ISOGLOSS_PYTHON={python}
# shellcheck source=/dev/null
. "$(dirname "${{BASH_SOURCE[0]}}")/utils/env.sh"
"""


def _check(corpus: Path, by_gender: bool) -> None:
    """The faults that show without decoding any audio, so that they are met now and not in the first run."""
    from isogloss.corpora.listing import list_corpus
    from isogloss.evaluation.folds import check_class_sizes
    from isogloss.experiment.preparation import report_losses
    from isogloss.kaldi.streams import files_named

    data = list_corpus(corpus, by_gender=by_gender)
    check_class_sizes(data.spk2lang(), 2 if data.spk2fold else 5 if by_gender else 3)
    missing = {
        key: f"there is no file {file}"
        for key, location in data.wav.items()
        for file in files_named(location)
        if not os.path.exists(file)
    }
    report_losses(missing, len(data.wav))


def _columns(corpus: Path) -> dict[str, str]:
    from isogloss.corpora.listing import sheet_at
    from isogloss.corpora.sheet import columns_taken

    return columns_taken(sheet) if (sheet := sheet_at(corpus)) else {}


def _nearby(path: str | Path, recipe: Path) -> str:
    """The words for the shell's `nearby`."""
    whole = Path(os.path.abspath(path))
    return shlex.join([os.path.relpath(whole.parent.resolve() / whole.name, recipe.resolve()), str(whole)])


def main(options: Namespace) -> None:
    recipe: Path = options.directory
    if recipe.exists() and (not recipe.is_dir() or any(recipe.iterdir())):
        raise InputError(f"{recipe} exists already, and nothing in it will be overwritten: name a new folder")
    columns = _columns(options.corpus)
    usual = "gender" if "gender" in columns and "accent" not in columns else "accent"
    task = usual if options.task == "auto" else options.task
    taken = (name if cell.lower() == name else f"{name} (from {cell})" for name, cell in columns.items())
    print(f"The task is {task}." + f" The sheet's columns in use are {', '.join(taken)}." * bool(columns))
    _check(options.corpus, task == "gender")
    if missing := [path for path in options.test_corpus if not os.path.exists(path)]:
        raise InputError(f"the test corpus {missing[0]} does not exist")
    shutil.copytree(RESOURCES / "steps" / "conf" / task, recipe / "conf", copy_function=shutil.copyfile)
    if options.test_corpus:
        with (recipe / "conf" / "default.conf").open("a", encoding="utf-8") as config:
            for path in options.test_corpus:
                print(f'test_corpus+=("$(nearby {_nearby(path, recipe)})")', file=config)
    shutil.copyfile(RESOURCES / "utils" / "cmd.sh", recipe / "cmd.sh")
    link_shared(recipe)
    write_text(recipe / "path.sh", _PATH.format(python=shlex.quote(sys.executable)))
    write_text(
        recipe / "run.sh",
        _RUN.format(
            task=task, root=_nearby(os.getcwd(), recipe) + ' "$corpus"', corpus=_nearby(options.corpus, recipe)
        ),
    )
    (recipe / "run.sh").chmod(0o755)
    run = os.path.join(recipe if recipe.parts else os.curdir, "run.sh")
    print(f"Made {recipe}. Train and test with: {shlex.quote(run)}")
