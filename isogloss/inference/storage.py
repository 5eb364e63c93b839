"""The directory that a model is stored in. Loading one reads numbers and text, and never runs code from it."""

import os
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from isogloss import __version__
from isogloss.errors import InputError
from isogloss.fusion.calibration import Calibration
from isogloss.fusion.rejection import Rejection
from isogloss.fusion.selection import Fusion
from isogloss.inference.model import Model
from isogloss.installation import PACKAGE
from isogloss.io.files import read_json, to_json, write_text
from isogloss.io.own_files import checksum, checksums
from isogloss.links.base import Role
from isogloss.links.chain import open_front_ends
from isogloss.links.external import require_code

FORMAT_VERSION = 2  # 1 had no checksums, and gender had a layout of its own
DESCRIPTION = "model.json"
SHIPPED = {name: PACKAGE / "inference" / name for name in ("accent", "gender")}


def save(model: Model, directory: Path) -> None:
    """Writes the description, once the links' files are in the directory."""
    about = {"format_version": FORMAT_VERSION, "written_by": f"isogloss {__version__}"}
    write_text(directory / DESCRIPTION, to_json(about | asdict(model) | {"checksums": checksums(directory)}))


def _verify(directory: Path, stored: dict[str, Any]) -> None:
    if stored["format_version"] not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{directory} has format version {stored['format_version']}, "
            f"and this release reads up to {FORMAT_VERSION}: upgrade isogloss"
        )
    for name, wanted in stored["checksums"].items() if stored["format_version"] > 1 else ():
        if not (directory / name).is_file() or checksum(directory / name) != wanted:
            raise InputError(f"{directory / name} is missing or damaged: copy the whole model again")


def _opened(directory: Path, stored: dict[str, Any]) -> Model:
    require_code(stored.get("code", {}))
    parts = {each.name: stored[each.name] for each in fields(Model) if each.name in stored}
    parts |= {"fusion": Fusion.from_stored(stored["fusion"]), "calibration": Calibration(**stored["calibration"])}
    parts["rejection"] = stored.get("rejection") and Rejection(**stored["rejection"])
    model = Model(**parts)
    for node in model.tree.nodes.values():
        node.link.load(directory / node.name)
    return model


def load(name: str | os.PathLike[str]) -> Model:
    """The bare words `accent` and `gender` are always the shipped models; a folder of that name is `./gender`."""
    directory = SHIPPED.get(name, Path(name)) if isinstance(name, str) else Path(name)
    if not (path := directory / DESCRIPTION).is_file():
        raise InputError(
            f"{directory} is not a model: it has no {DESCRIPTION}. A recipe writes one to exp/model in stage 7"
        )
    stored = read_json(path)
    try:
        _verify(directory, stored)
        if (stored["format_version"], stored["task"]) == (1, "gender"):
            from isogloss.inference.gender_format_1 import migrated

            model = migrated(directory, stored)
        else:
            model = _opened(directory, stored)
        open_front_ends(model.tree.with_role(Role.FRONT_END), directory / "encoders")
        return model
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged ({error!r}): copy the whole model again") from None
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}. Copy the whole model again") from None
