"""Puts the executables, steps and utilities into the wheel. The rest of the build is in pyproject.toml."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

SHARED = ("bin", "local", "steps", "utils")


class BuildWithRecipeFiles(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:  # a checkout's own folders are used where they are
            return
        share = Path(self.build_lib, "isogloss", "share")
        shutil.rmtree(share, ignore_errors=True)
        for name in SHARED:
            shutil.copytree(name, share / name, ignore=shutil.ignore_patterns("__pycache__"))


setup(cmdclass={"build_py": BuildWithRecipeFiles}, scripts=sorted(map(str, Path("bin").glob("*.py"))))
