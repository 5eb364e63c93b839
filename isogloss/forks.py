"""Processes within one program, for many small tasks: threads would spend them waiting for the interpreter's lock."""

import json
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NoReturn, TypeVar

from isogloss.errors import InputError
from isogloss.parallel import THREADS_VARIABLE, ordered_map, thread_count

Item = TypeVar("Item")


def _work(function: Callable[[Item], Any], items: Sequence[Item], pipe: int, threads: int) -> NoReturn:
    """It never returns, since the rest of the program and its clean-up belong to the parent."""
    try:
        os.environ[THREADS_VARIABLE] = str(threads)
        with open(pipe, "w", closefd=False) as results:
            for item in items:
                print(json.dumps(function(item)), file=results, flush=True)
    except (KeyboardInterrupt, BrokenPipeError, MemoryError):
        pass  # the parent has gone, or will say so
    except Exception:
        os.write(pipe, f"!{json.dumps(traceback.format_exc())}\n".encode())
    finally:
        os._exit(0)


def forked_map(function: Callable[[Item], Any], items: Sequence[Item]) -> Iterator[Any]:
    """Like `ordered_map`, for results that JSON can carry. Only on Linux is it safe to fork after numpy has loaded."""
    count = min(thread_count(), len(items))
    if count < 2 or sys.platform != "linux":
        yield from ordered_map(function, items)
        return
    with ExitStack() as stack:
        streams = []
        for first in range(count):
            reading, writing = os.pipe()
            streams.append(stack.enter_context(open(reading)))
            if not (child := os.fork()):
                for stream in streams:  # so that writing fails once the parent has gone
                    stream.close()
                _work(function, items[first::count], writing, thread_count() // count)
            os.close(writing)
            stack.callback(os.waitpid, child, 0)
            stack.callback(os.kill, child, signal.SIGKILL)
        for place in range(len(items)):
            if not (line := streams[place % count].readline()).endswith("\n"):
                raise InputError(f"a worker stopped, as happens when memory runs out: try {THREADS_VARIABLE}=1")
            if line.startswith("!"):
                raise RuntimeError(f"a worker failed:\n{json.loads(line[1:])}")
            yield json.loads(line)
