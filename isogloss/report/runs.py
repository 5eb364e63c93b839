"""The results of each run that changed them, kept in `runs/N` so that a later run can be compared with it."""

from pathlib import Path

from isogloss.evaluation.comparison import ANSWERS
from isogloss.io.files import atomic_output


def keep_run(root: Path, protocols: list[str]) -> Path | None:
    """Returns the run before this one, if this one is new."""
    names = ["fusion/results.tsv", *(f"fusion/{name}/{ANSWERS}" for name in protocols)]
    now = {name: (root / name).read_bytes() for name in names if (root / name).is_file()}
    number = max((int(path.name) for path in root.glob("runs/*") if path.name.isdecimal()), default=0)
    last = root / "runs" / str(number)
    if all((last / name).is_file() and (last / name).read_bytes() == content for name, content in now.items()):
        return None
    for name, content in (
        {name: (root / name).read_bytes() for name in ("settings.json", "results.tsv")} | now
    ).items():
        with atomic_output(last.with_name(str(number + 1)) / name) as stream:
            stream.write(content)
    return last if number else None
