"""The files of a recipe that depend on where isogloss and the corpus are."""

import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from isogloss.installation import RESOURCES
from isogloss.io.files import copy_file, write_text

CORPUS_CONFIG = "conf/corpus.conf"
PYTHON_SETTING = '[ -n "${ISOGLOSS_PYTHON:-}" ] || ISOGLOSS_PYTHON='
_PATH = """# shellcheck shell=bash
# Source this to put the executables on the PATH.
{python}
# shellcheck source=/dev/null
. "$(dirname "${{BASH_SOURCE[0]}}")/utils/env.sh"
"""
_CORPUS = """# shellcheck shell=bash disable=SC2034
# What this recipe tells apart, and in which corpus. Each path is given from the recipe, so that a copy of the project
# reads its own files, and then in full.
label={label}
classes={classes}
corpus=$(nearby {corpus})
audio_root=$(nearby {root} "$corpus")
"""


def _nearby(path: str | Path, recipe: Path) -> str:
    """The words for the shell's `nearby`."""
    whole = Path(os.path.abspath(path))
    return shlex.join([os.path.relpath(whole.parent.resolve() / whole.name, recipe.resolve()), str(whole)])


def describe_corpus(
    recipe: Path, label: str, corpora: Sequence[Path], audio_root: Path, tests: Sequence[str], classes: str
) -> None:
    text = _CORPUS.format(
        label=shlex.quote(label),
        classes=shlex.quote(classes),
        corpus=_nearby(corpora[0], recipe),
        root=_nearby(audio_root, recipe),
    )
    further = [*(("corpus", path) for path in corpora[1:]), *(("test_corpus", Path(path)) for path in tests)]
    lines = (f'{option}+=("$(nearby {_nearby(path, recipe)})")\n' for option, path in further)
    write_text(recipe / CORPUS_CONFIG, text + "".join(lines))


def install(recipe: Path) -> None:
    """Links the recipe to this installation, and adds what it lacks. The user's own files are left as they are."""
    if (recipe / "local").is_symlink():
        (recipe / "local").unlink()
    (recipe / "local").mkdir(exist_ok=True)
    for name in ("steps", "utils", *(f"local/{path.name}" for path in RESOURCES.glob("local/*.py"))):
        if (link := recipe / name).is_symlink():
            link.unlink()
        if not link.exists():
            link.symlink_to(RESOURCES / name)
    setting, path_sh = PYTHON_SETTING + shlex.quote(sys.executable), recipe / "path.sh"
    lines = (path_sh.read_text() if path_sh.exists() else _PATH.format(python=setting)).splitlines()
    write_text(path_sh, "".join(f"{setting if line.startswith(PYTHON_SETTING) else line}\n" for line in lines))
    if not (recipe / "run.sh").exists():
        copy_file(RESOURCES / "steps" / "run.sh", recipe / "run.sh")
        (recipe / "run.sh").chmod(0o755)
