"""Threads within one job.

BLAS runs on one thread, and work is cut into blocks whose size does not depend on the number of
threads. Sums are then taken in the same order on any machine, so `--nj` cannot change a result.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS_VARIABLE = "ISOGLOSS_NUM_THREADS"
_WORKER = "isogloss-worker"


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def thread_count() -> int:
    return int(os.environ.get(THREADS_VARIABLE) or core_count())


def ordered_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on this job's threads, reading only a few items ahead."""
    # A worker's share of the cores is already in use.
    threads = 1 if threading.current_thread().name.startswith(_WORKER) else thread_count()
    if threads == 1:
        yield from map(function, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    with ThreadPoolExecutor(threads, _WORKER) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def for_each(function: Callable[[Item], object], items: Iterable[Item]) -> None:
    deque(ordered_map(function, items), maxlen=0)


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """A progress bar on a terminal. Logs and pipes get none, and skip the import."""
    if not sys.stderr.isatty() or threading.current_thread() is not threading.main_thread():
        return items
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, leave=False, delay=1)
