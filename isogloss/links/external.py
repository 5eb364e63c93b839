"""Links from outside the package: from the file that ISOGLOSS_LINKS names, and from installed entry points."""

import logging
import os
import runpy
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from isogloss.errors import InputError
from isogloss.installation import LINKS_VARIABLE
from isogloss.io.own_files import checksum
from isogloss.links.base import Link

log = logging.getLogger(__name__)

ENTRY_POINTS = "isogloss.links"


@cache
def _sources(file: str) -> dict[str, tuple[Any, dict[str, str]]]:
    """Each kind's class or entry point, and where it comes from."""
    from importlib.metadata import entry_points

    found: dict[str, tuple[Any, dict[str, str]]] = {
        point.name: (point, {"package": point.dist.name, "version": point.dist.version} if point.dist else {})
        for point in entry_points(group=ENTRY_POINTS)
    }
    if file:
        try:
            kinds, about = runpy.run_path(file)["LINKS"], {"file": Path(file).name, "checksum": checksum(Path(file))}
        except Exception as error:  # it is the user's code, and may fail in any way
            raise InputError(f"cannot take LINKS, a dict of names and classes, from {file}: {error!r}") from None
        found |= {kind: (link, about) for kind, link in kinds.items()}
    return found


def _known() -> dict[str, tuple[Any, dict[str, str]]]:
    return _sources(os.environ.get(LINKS_VARIABLE, ""))


def external_kind(kind: str) -> type[Link] | None:
    if kind not in _known():
        return None
    source = _known()[kind][0]
    if not isinstance(link := source if isinstance(source, type) else source.load(), type) or not issubclass(
        link, Link
    ):
        raise InputError(f"{kind} should be a subclass of isogloss.links.base.Link")
    return link


def code_needed(links: Iterable[Link]) -> dict[str, dict[str, str]]:
    return {link.kind: _known()[link.kind][1] for link in links if link.is_external}


def require_code(needed: Mapping[str, Mapping[str, str]]) -> None:
    """The user must point to the code. A model only names it."""
    for kind, about in needed.items():
        if kind not in _known():
            remedy = (
                f"install {about['package']}"
                if "package" in about
                else f"set {LINKS_VARIABLE} to the path of its {about['file']}"
            )
            raise InputError(f"the model uses the link {kind}, which is not part of isogloss: {remedy}")
        if _known()[kind][1] != about:
            log.warning("the code of the link %s is not the one that the model was trained with", kind)
