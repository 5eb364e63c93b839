"""Command lines in Kaldi's syntax, and the wrapper that every executable runs in."""

import argparse
import gc
import io
import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from isogloss.errors import InputError
from isogloss.io.files import read_text

_LARGEST_BLOCK_KEPT = 32_000_000


def boolean(text: str) -> bool:
    if text.lower() not in ("true", "t", "1", "false", "f", "0"):
        raise ValueError(text)
    return text.lower() in ("true", "t", "1")


def names(text: str) -> list[str]:
    return text.replace(",", " ").split()


class Program:
    """An executable's options and arguments. Its help text and the reference manual are made from them."""

    def __init__(self, description: str | None, name: str | None = None) -> None:
        self._parser = argparse.ArgumentParser(name, description=description, allow_abbrev=False)
        self._parser.error = self._usage_error  # type: ignore[method-assign]
        self._parser.add_argument(
            "--config", metavar="FILE", help="a file of --name=value lines; the command line wins"
        )
        self._switches: set[str] = set()
        self.option("print-args", False, "log the command line")
        self.option("verbose", 0, "-1 logs only warnings, and -2 only errors")

    def option(self, name: str, default: Any, meaning: str, minimum: float | None = None, **more: Any) -> None:
        kind = boolean if isinstance(default, bool) else type(default)
        if kind is boolean:
            self._switches.add(f"--{name}")

        def convert(text: str) -> Any:
            value = kind(text)
            if minimum is not None and not value >= minimum:
                raise argparse.ArgumentTypeError(f"should be at least {minimum:g}, not {text}")
            return value

        convert.__name__ = kind.__name__
        shown = str(default).lower() if kind is boolean else default
        meaning += f" (default: {shown})" if default != "" else ""
        more.setdefault("metavar", None if "choices" in more else kind.__name__.upper())
        self._parser.add_argument(f"--{name}", type=convert, default=default, help=meaning.replace("%", "%%"), **more)

    def argument(self, name: str, meaning: str, **more: Any) -> None:
        self._parser.add_argument(name, help=meaning, **more)

    def _usage_error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see --help)")

    def _spelt_for_argparse(self, word: str) -> str:
        if not word.startswith("--"):
            return word
        name, equals, value = word.partition("=")
        name = name.replace("_", "-").lower()
        return f"{name}=true" if name in self._switches and not equals else name + equals + value

    def parse(self, words: list[str]) -> argparse.Namespace:
        words = [self._spelt_for_argparse(word) for word in words]
        configured = []
        for word, following in zip(words, [*words[1:], ""], strict=False):
            name, _, path = word.partition("=")
            if name == "--config":
                for line in read_text(path or following).splitlines():
                    if setting := line.partition("#")[0].strip():
                        if not setting.startswith("--"):
                            raise InputError(f"{path or following}: '{setting}' should have the form --name=value")
                        configured.append(self._spelt_for_argparse(setting))
        # Unknown options first: argparse would otherwise blame the arguments after them.
        for word in configured + words:
            name = word.partition("=")[0]
            if name.startswith("--") and name != "--" and name not in self._parser._option_string_actions:
                self._usage_error(f"the option {name} is not supported")
        options = self._parser.parse_intermixed_args(configured + words)
        if options.print_args:
            print(*sys.argv, file=sys.stderr)
        if options.verbose < 0:
            logging.getLogger("isogloss").setLevel(logging.WARNING if options.verbose == -1 else logging.ERROR)
        return options

    def reference(self) -> list[tuple[str, str]]:
        """Each argument and option of this program's own, with its meaning."""
        own = [
            action for action in self._parser._actions if action.dest not in ("help", "config", "print_args", "verbose")
        ]
        own.sort(key=lambda action: bool(action.option_strings))
        return [
            (next(iter(action.option_strings), action.dest), (action.help or "").replace("%%", "%")) for action in own
        ]

    def run(self, main: Callable[[argparse.Namespace], int | None]) -> NoReturn:
        run_guarded(lambda: main(self.parse(sys.argv[1:])))


def run_guarded(main: Callable[[], int | None], name: str = "") -> NoReturn:
    """Runs a program: log lines to standard error, one BLAS thread, and a user's faults as one message."""
    name = name or Path(sys.argv[0]).name
    logging.basicConfig(format=f"{name.replace('%', '%%')}: %(levelname)s%(message)s")
    for level, prefix in ((logging.INFO, ""), (logging.WARNING, "warning: "), (logging.ERROR, "error: ")):
        logging.addLevelName(level, prefix)
    logging.getLogger("isogloss").setLevel(logging.INFO)
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":  # else a job runner has done it before numpy loaded
        from threadpoolctl import threadpool_limits

        os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for scipy's copy of the library, which loads later
        threadpool_limits(1)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Whatever the locale, labels go out as they are stored, and a file's name as the bytes that it came in.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    # Freeing one large block teaches glibc to keep such memory, and not to map each utterance's arrays anew.
    bytes(_LARGEST_BLOCK_KEPT)
    try:
        sys.exit(main())
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except InputError as error:
        sys.exit(f"{name}: error: {error}")
    except OSError as error:
        sys.exit(f"{name}: error: {f'{error.filename}: {error.strerror}' if error.filename else error}")
    except MemoryError:
        sys.exit(f"{name}: error: out of memory: use fewer jobs at once, smaller models or less data")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # or the exit searches every library for garbage, which is a tenth of a short run
