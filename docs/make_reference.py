#!/usr/bin/env python3
"""Print docs/reference.md, from the definitions of the options and links."""

import inspect
import re
import runpy
from collections.abc import Iterator
from pathlib import Path

from isogloss.__main__ import COMMANDS
from isogloss.evaluation.protocols import PROTOCOLS
from isogloss.installation import RESOURCES
from isogloss.io.program import Program
from isogloss.links.chain import LINKS, settings_of
from isogloss.report.tables import Table

MOST_REPEATED = 8


def described(title: str, summary: str | None, rows: list[tuple[str, str]]) -> Iterator[str]:
    yield f"### {title}"
    yield summary or ""
    if rows:
        yield Table(("word", "meaning"), rows).markdown()


def script(path: Path, title: str) -> Iterator[str]:
    text = path.read_text()
    declared = text.partition("\n# Options\n")[2].partition("# End of options")[0]
    options = re.findall(r"^(\w+)=(?:\(\)|(\S*))\s+# (.*)", declared, re.MULTILINE)
    rows = [
        (f"--{name.replace('_', '-')}", meaning + (f" (default: {value})" if value else ""))
        for name, value, meaning in options
    ]
    opening = " ".join(re.findall(r"^# (?!shellcheck)(.*)", text.partition("\n#\n")[0], re.MULTILINE))
    usage = text.partition("# Usage: ")[2].partition("\n")[0]
    yield from described(title, f"{opening} `{usage}`", rows)


def executable(path: Path, title: str, shown: dict[str, list[tuple[str, str]]]) -> Iterator[str]:
    """A long list of words that an earlier one has too is not given again."""
    found = runpy.run_path(str(path))
    program: Program = found["program"]
    rows, summary = program.reference(), found["__doc__"]
    alike = max(shown, key=lambda name: len(set(shown[name]) & set(rows)), default="")
    shown[title] = rows
    if len(shared := [row for row in rows if row in shown.get(alike, ())]) >= MOST_REPEATED:
        summary += f" As in `{alike}`, it takes {', '.join(f'`{word}`' for word, _ in shared)}."
        rows = [row for row in rows if row not in shared]
    yield from described(title, summary, rows)


def parts() -> Iterator[str]:
    yield "# Reference"
    yield "Made from the definitions by `docs/make_reference.py > docs/reference.md`. Edit those, not this page."
    yield "## The isogloss command"
    for name, command in COMMANDS.items():
        yield from described(f"isogloss {name}", command.__doc__, command.program.reference())
    yield "## Recipes and steps"
    yield "Scripts take `--name value`, and `--config FILE` with lines of `name=value`."
    yield "The defaults below hold where no configuration sets another."
    yield from script(RESOURCES / "steps/run.sh", "run.sh")
    for path in [RESOURCES / "egs/asr-by-accent/run.sh", *sorted(RESOURCES.glob("steps/*.sh"))]:
        if path != RESOURCES / "steps/run.sh" and "# Options" in path.read_text():
            yield from script(path, str(path.relative_to(RESOURCES)))
    yield "## Links"
    links = [
        (
            name,
            kind.role.name.lower().replace("_", " "),
            ", ".join(f"{key}={value}".lower() for key, value in settings_of(kind).items()),
            " ".join(str(inspect.getdoc(kind)).replace("`", "").split()),
        )
        for name, kind in LINKS.items()
    ]
    yield Table(("kind", "role", "settings, in order", "what it does"), links).markdown()
    yield "## Protocols"
    yield Table(
        ("protocol", "meaning", "fusion members chosen under"),
        [(name, each.meaning, each.chooser) for name, each in PROTOCOLS.items()],
    ).markdown()
    yield "## Executables"
    yield "They take `--name=value`, and `--config=FILE` with one such option a line. Others are refused."
    yield "All take `--print-args`, and `--verbose=-1` to log only warnings."
    yield "These are the ones that the manual has you call. The others serve recipes, and `--help` describes them."
    pages = (page for page in Path(__file__).parent.glob("*.md") if page.name != "reference.md")
    named = set(re.findall(r"[\w-]+\.py", " ".join(page.read_text() for page in pages)))
    shown: dict[str, list[tuple[str, str]]] = {}
    for path in [*sorted(RESOURCES.glob("bin/*.py")), RESOURCES / "utils/validate_data_dir.py"]:
        if path.name in named:
            yield from executable(path, path.name, shown)
    yield from executable(RESOURCES / "local/prepare_csv.py", "local/prepare_csv.py", shown)
    others = (path.name for path in sorted(RESOURCES.glob("local/prepare_*.py")) if path.name != "prepare_csv.py")
    yield f"The scripts for published corpora take the same words: {', '.join(f'`{name}`' for name in others)}."


if __name__ == "__main__":
    print(*parts(), sep="\n\n")
