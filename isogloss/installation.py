"""Where the executables, steps and utilities are: inside the package once installed, and beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
RESOURCES = _PACKAGE / "share" if (_PACKAGE / "share").is_dir() else _PACKAGE.parent
