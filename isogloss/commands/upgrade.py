"""Bring a recipe up to this installation, after isogloss has been upgraded or moved."""

import re
import shlex
from argparse import Namespace
from pathlib import Path

from isogloss.commands.recipe_files import PYTHON_SETTING, describe_corpus, install
from isogloss.errors import InputError
from isogloss.installation import RESOURCES
from isogloss.io.files import copy_file, read_text, write_text
from isogloss.io.program import Program
from isogloss.io.tracing import set_aside

_PUBLISHED = ("thesis", "thesis-full", "thesis-classifiers", "baselines", "stanford")

program = Program(__doc__, "isogloss upgrade")
program.argument("recipe", "a folder that isogloss new made", type=Path)


def _from_release_1(recipe: Path, script: str, task: str) -> None:
    """Its run.sh only named the corpus, and its published configurations had no need to name Sohn's detector."""
    found = [re.search(rf"(?m)^{start}=(.+)", script) for start in ("corpus", "export ISOGLOSS_AUDIO_ROOT")]
    if not found[0] or not found[1]:
        raise InputError(f"cannot find the corpus in {recipe / 'run.sh'}: make the recipe again, with isogloss new")
    corpus, root = (Path(shlex.split(each[1], comments=True)[0]) for each in found if each)
    describe_corpus(recipe, task, [corpus], root, [], "")
    for config in (recipe / "conf" / f"{name}.conf" for name in _PUBLISHED):
        if config.exists() and "speech_detector" not in (text := read_text(config)):
            write_text(config, f"{text.rstrip()}\nspeech_detector=sohn\n")
    if task == "accent" and not (recipe / "conf" / "acoustic.conf").exists():
        copy_file(RESOURCES / "steps/conf/accent/acoustic.conf", recipe / "conf" / "acoustic.conf")
    set_aside(recipe / "run.sh")


def main(options: Namespace) -> None:
    recipe: Path = options.recipe
    if not (recipe / "path.sh").is_file() or PYTHON_SETTING not in read_text(recipe / "path.sh"):
        raise InputError(f"{recipe} is not a recipe that isogloss new made: its path.sh names no Python")
    script = read_text(recipe / "run.sh") if (recipe / "run.sh").exists() else ""
    if earlier := re.search(r"steps/(accent|gender)_stages\.sh", script):
        _from_release_1(recipe, script, earlier[1])
    install(recipe)
    print(f"{recipe} now uses the isogloss in {RESOURCES}.")
