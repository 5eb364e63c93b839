"""How faults in a user's input are raised and reported."""

from collections.abc import Iterable


class InputError(Exception):
    """Something the user can put right. Executables print its message, with no traceback."""


def some_of(names: Iterable[object], limit: int = 8) -> str:
    """The first few names, for a message that must stay short on a large corpus."""
    listed = [str(name) for name in names]
    more = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + more
