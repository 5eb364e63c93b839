"""Make a recipe for your own corpus, to run and to edit."""

import os
import shlex
import shutil
from argparse import Namespace
from pathlib import Path

from isogloss.commands.recipe_files import describe_corpus, install
from isogloss.errors import InputError
from isogloss.installation import RESOURCES
from isogloss.io.program import Program, names

program = Program(__doc__, "isogloss new")
program.argument("directory", "the recipe's folder, which must be new or empty", type=Path)
program.argument(
    "--corpus",
    "a CSV, TSV or workbook with the columns path, speaker and accent or gender "
    "(optional: gender, fold, corpus, text, start, end, channel), "
    "a Kaldi data directory, "
    "folders accent/speaker/*, or Common Voice, OpenSLR 83, TIMIT, ABI-1 or the Speech Accent Archive as released; "
    "give it once for each",
    type=Path,
    action="append",
    required=True,
    metavar="PATH",
)
program.argument(
    "--test-corpus", "a further corpus to test on; give it once for each", action="append", default=[], metavar="PATH"
)
program.option("label", "", "the sheet's column to tell apart; by default accent, or gender if it has only that")
program.option("task", "auto", "the same as --label, for these two", choices=("auto", "accent", "gender"))
program.option("classes", "", "the classes to keep; by default, all or those usual for the corpus")


def _check(corpora: list[Path], task: str, classes: str) -> None:
    """The faults that show without decoding any audio, so that they are met now and not in the first run."""
    from isogloss.corpora.combining import combined
    from isogloss.corpora.listing import class_words, list_corpus, with_classes
    from isogloss.evaluation.folds import check_class_sizes
    from isogloss.io.streams import files_named
    from isogloss.stages.preparation import report_losses

    if len(corpora) == 1:
        data = list_corpus(corpora[0], task=task, classes=names(classes))
    else:
        parts = [list_corpus(path, task=task, classes=["all"] * bool(classes)) for path in corpora]
        data = with_classes(combined(list(map(str, corpora)), parts, task), class_words(names(classes)))
    check_class_sizes(data.speakers_by_class(), 2 if data.spk2fold else 5 if task == "gender" else 3)
    missing = {
        key: f"there is no file {file}"
        for key, location in data.wav.items()
        for file in files_named(location)
        if not os.path.exists(file)
    }
    report_losses(missing, len(data.wav))


def _columns(corpus: Path, task: str) -> dict[str, str]:
    from isogloss.corpora.listing import sheet_at
    from isogloss.corpora.sheet import columns_taken

    return columns_taken(sheet, task) if (sheet := sheet_at(corpus)) else {}


def main(options: Namespace) -> None:
    recipe: Path = options.directory
    if recipe.exists() and (not recipe.is_dir() or any(recipe.iterdir())):
        raise InputError(f"{recipe} exists already, and nothing in it will be overwritten: name a new folder")
    from isogloss.corpora.sheet import column_name

    task = column_name(options.label) or options.task.removeprefix("auto")
    columns = _columns(options.corpus[0], task or "accent")
    task = task or ("gender" if "gender" in columns and "accent" not in columns else "accent")
    taken = (name if cell.lower() == name else f"{name} (from {cell})" for name, cell in columns.items())
    print(f"The task is {task}." + f" The sheet's columns in use are {', '.join(taken)}." * bool(columns))
    _check(options.corpus, task, options.classes)
    if missing := [path for path in options.test_corpus if not os.path.exists(path)]:
        raise InputError(f"the test corpus {missing[0]} does not exist")
    shutil.copytree(
        RESOURCES / "steps" / "conf" / ("gender" if task == "gender" else "accent"),
        recipe / "conf",
        copy_function=shutil.copyfile,
    )
    shutil.copyfile(RESOURCES / "utils" / "cmd.sh", recipe / "cmd.sh")
    describe_corpus(recipe, task, options.corpus, Path.cwd(), options.test_corpus, options.classes)
    install(recipe)
    run = os.path.join(recipe if recipe.parts else os.curdir, "run.sh")
    print(f"Made {recipe}. Train and test with: {shlex.quote(run)}")
