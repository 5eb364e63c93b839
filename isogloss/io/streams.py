"""Kaldi's extended file names: a file, `-`, `command |` to read and `| command` to write."""

import fcntl
import glob
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO, cast

from isogloss.errors import InputError
from isogloss.io.files import atomic_output
from isogloss.io.tracing import note_input

_SIGPIPE_STATUSES = (-13, 141)
_PIPE_BYTES = 1 << 20


def is_pipe(name: str) -> bool:
    return name.rstrip().endswith("|")


def split_offset(name: str) -> tuple[str, int | None]:
    """`file.ark:123` as a path and a byte offset."""
    match = re.fullmatch(r"(.+):(\d{1,18})", name)
    return (match[1], int(match[2])) if match else (name, None)


def command_words(name: str) -> list[str]:
    try:
        return shlex.split(name)
    except ValueError:  # the shell will say what is wrong with it
        return name.split()


def files_named(name: str) -> list[Path]:
    """The files that reading `name` would open, as far as can be told without running it."""
    if not is_pipe(name):
        return [Path(split_offset(re.sub(r"(?<=\d)\[[\d:,]*\]$", "", name))[0])]
    words = command_words(name)
    folder = words[1] if words[0] == "cd" else ""
    return [Path(folder, word) for word in words if os.path.isfile(os.path.join(folder, word))]


@cache
def _program(word: str) -> str | None:
    return shutil.which(word)


def files_read(name: str) -> set[Path]:
    """`files_named`, and for a command also its programs, and the files in words such as `if=a.wav` or `*.flac`."""
    if not is_pipe(name):
        return set(files_named(name))
    words = command_words(name)
    folder = words[1] if words[0] == "cd" else ""
    starts = [word for before, word in zip(["|", *words], words, strict=False) if before in ("|", "&&", ";")]
    others = [os.path.expandvars(os.path.expanduser(word.rpartition("=")[2].strip("<|;"))) for word in words]
    found = [
        *map(_program, starts),
        *(path for word in others for path in glob.glob(os.path.join(glob.escape(folder), word))),
    ]
    return {*files_named(name), *(Path(path) for path in found if path and os.path.isfile(path))}


@contextmanager
def _piped(command: str, writing: bool, shares_input: bool = False) -> Iterator[BinaryIO]:
    with tempfile.TemporaryFile() as complaints:
        process = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", command],
            stdin=subprocess.PIPE if writing else None if shares_input else subprocess.DEVNULL,
            stdout=None if writing else subprocess.PIPE,
            stderr=complaints,
        )
        stream = cast(BinaryIO, process.stdin if writing else process.stdout)
        try:
            yield stream
        finally:
            with suppress(BrokenPipeError):
                stream.close()
            status = process.wait()
            # The command's failure explains any fault in what it wrote, so it takes that fault's place.
            if status != 0 and (writing or status not in _SIGPIPE_STATUSES):
                complaints.seek(0)
                said = " ".join(complaints.read()[-500:].decode(errors="replace").split())
                raise InputError(f"the command '{command.strip()}' ended with status {status}: {said or 'no message'}")


@contextmanager
def open_input(name: str, is_entry: bool = False) -> Iterator[io.BufferedReader]:
    """A command shares our standard input, as in Kaldi. That of a table's entry does not, or it could eat the table."""
    if name == "-":
        yield cast(io.BufferedReader, sys.stdin.buffer)
    elif is_pipe(name):
        for file_read in files_read(name):
            note_input(file_read)
        with _piped(name.rstrip()[:-1], writing=False, shares_input=not is_entry) as stream:
            yield cast(io.BufferedReader, stream)
    else:
        path, offset = split_offset(name)
        note_input(path)
        with open(path, "rb") as file:
            if offset:
                file.seek(offset)
            yield file


@contextmanager
def open_output(name: str) -> Iterator[BinaryIO]:
    if name == "-":
        # A wider pipe saves most of the switches between its two programs. Only Linux has the call.
        with suppress(AttributeError, OSError):
            fcntl.fcntl(sys.stdout, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        name = name.lstrip()
        with _piped(name[1:], writing=True) if name.startswith("|") else atomic_output(name) as stream:
            yield stream
