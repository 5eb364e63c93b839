"""Point a recipe at this installation, after the one that made it has moved or gone."""

import os
import re
import shlex
import sys
from argparse import Namespace
from pathlib import Path

from isogloss.errors import InputError
from isogloss.files import read_text, update_text
from isogloss.installation import RESOURCES
from isogloss.kaldi.options import Program

SHARED = ("steps", "utils", "local")

program = Program(__doc__, "isogloss upgrade")
program.argument("recipe", "a folder that isogloss new made", type=Path)


def link_shared(recipe: Path) -> None:
    """A folder that the user has made their own is left as it is."""
    for link in (recipe / name for name in SHARED):
        if link.is_symlink():
            link.unlink()
        if not os.path.lexists(link):
            link.symlink_to(RESOURCES / link.name)


def main(options: Namespace) -> None:
    path_sh = options.recipe / "path.sh"
    setting = re.compile(r"(?<=\|\| ISOGLOSS_PYTHON=).*")
    if not path_sh.is_file() or not setting.search(text := read_text(path_sh)):
        raise InputError(f"{options.recipe} is not a recipe that isogloss new made: its path.sh names no Python")
    link_shared(options.recipe)
    update_text(path_sh, setting.sub(lambda _: shlex.quote(sys.executable), text))
    print(f"{options.recipe} now uses the isogloss in {RESOURCES}.")
