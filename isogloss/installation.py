"""Where the executables, steps and utilities are: inside the package once installed, and beside it in a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
RESOURCES = PACKAGE / "share" if (PACKAGE / "share").is_dir() else PACKAGE.parent

DEVICE_VARIABLE = "ISOGLOSS_DEVICE"
LINKS_VARIABLE = "ISOGLOSS_LINKS"  # a Python file of the user's own links
