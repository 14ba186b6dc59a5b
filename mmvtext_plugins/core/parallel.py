"""Spreading whole videos over processes, with progress."""

from __future__ import annotations

import multiprocessing
import os
import queue
import sys
import threading
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from typing import Any, Callable, Iterable, Iterator, Sequence, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

# Each process holds one video, so this also bounds memory on a large machine.
_MOST_PROCESSES = 8


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def progress(items: Iterable[Job] | None, label: str, total: int | None, unit: str) -> Any:
    """A bar on standard error that appears only when the work is slow enough to need one."""
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 10
    return tqdm(items, label, total, leave=False, unit=unit, delay=2, mininterval=interval)


def map_videos(
    work: Callable[[Job], Result], jobs: Sequence[Job], label: str, workers: int | None = None
) -> Iterator[Result]:
    """``work`` of each job, in order.

    Processes are used unasked only where they can be forked: spawning imports the caller's
    script again, which then needs a ``__main__`` guard.
    """
    forks = sys.platform == "linux"
    if workers is None:
        alone = not forks or multiprocessing.current_process().daemon
        workers = 1 if alone else min(usable_cores(), _MOST_PROCESSES)
    workers = min(workers, len(jobs))
    if workers < 2:
        yield from progress(map(work, jobs), label, len(jobs), "video")
        return
    context = multiprocessing.get_context("fork" if forks else "spawn")
    with ProcessPoolExecutor(workers, context) as pool:
        futures = deque(pool.submit(work, job) for job in jobs)
        try:
            for _ in progress(jobs, label, len(jobs), "video"):
                yield futures.popleft().result()
        finally:
            for future in futures:
                future.cancel()


def run_ahead(items: Iterable[Job], depth: int) -> Iterator[Job]:
    """``items``, made in another thread and at most ``depth`` before they are used."""
    made: queue.Queue[tuple[Job] | BaseException | None] = queue.Queue(depth)
    stopped = threading.Event()

    def make() -> None:
        try:
            for item in items:
                made.put((item,))
                if stopped.is_set():
                    return
            made.put(None)
        except BaseException as error:
            made.put(error)

    thread = threading.Thread(target=make, daemon=True)
    thread.start()
    try:
        while (item := made.get()) is not None:
            if isinstance(item, BaseException):
                raise item
            yield item[0]
    finally:
        stopped.set()
        while thread.is_alive():  # a runtime must not be mid-call when the process ends
            if not made.empty():
                made.get()
            thread.join(0.01)
