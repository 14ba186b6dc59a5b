"""Running work in parallel: one video per process or Ray task, and prefetching in a thread."""

from __future__ import annotations

import multiprocessing
import os
import queue
import sys
import threading
from contextlib import closing
from typing import Any, Callable, Generator, Iterable, Iterator, Sequence, TypeVar

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.runtime import local_workers, ray_workers
from mmvtext_plugins.runtime.attempts import (
    MAX_ATTEMPTS,
    configured_cores,
    in_worker,
    unpickle_result,
)

Job = TypeVar("Job")
Result = TypeVar("Result")

# Each process holds one video, so this also bounds memory on a large machine.
_MAX_PROCESSES = 8


def usable_cores() -> int:
    """Return how many cores this process may use. A worker has only its share of the machine."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, configured_cores() or cores)


def progress(items: Iterable[Job] | None, label: str, total: int | None, unit: str) -> Any:
    """Make a progress bar on standard error, which appears only if the work is slow.

    Args:
        items: What to iterate over, or None for a bar that the caller updates.
        label: The text before the bar.
        total: The number of items, if it is known.
        unit: What one item is called.

    Returns:
        A ``tqdm`` bar. It is disabled in a worker.
    """
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 10
    timing = {"delay": 2, "mininterval": interval}
    return tqdm(items, label, total, leave=False, unit=unit, disable=in_worker(), **timing)


def map_videos(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    label: str,
    workers: int | None = None,
    *,
    ray: str | None = None,
    if_lost: Callable[[Job, str], Result] | None = None,
) -> Iterator[Result]:
    """Apply a function to each video in parallel, and retry a job whose worker dies.

    Args:
        work: The function to call with each job.
        jobs: Each job is a video, or a tuple that starts with one.
        label: The text of the progress bar.
        workers: The greatest number of jobs at a time. Locally, the default is one per core, up to
            8, on Linux, and 1 on other systems.
        ray: The address of a Ray cluster to work on, in place of this machine.
        if_lost: Gives the result of a job whose worker dies on every attempt, from the job and a
            description of the cause. Without it, such a job raises an InputError.

    Yields:
        The result of each job, in the order of ``jobs``.
    """
    if ray is not None:
        results = ray_workers.run_jobs(work, jobs, workers, ray)
    else:
        workers = min(_default_workers() if workers is None else workers, len(jobs))
        if workers < 2:
            yield from progress(map(work, jobs), label, len(jobs), "video")
            return
        results = local_workers.run_jobs(work, jobs, workers, max(usable_cores() // workers, 1))
    cause = f"its worker died {MAX_ATTEMPTS} times, from a crash or for lack of memory"
    finished: dict[int, bytes | None] = {}
    with closing(results), progress(None, label, len(jobs), "video") as bar:
        for index, job in enumerate(jobs):
            while index not in finished:
                finished.update([next(results)])
                bar.update()
            pickled = finished.pop(index)
            if pickled is not None:
                yield unpickle_result(pickled)
            elif if_lost:
                yield if_lost(job, cause)
            else:
                raise InputError(f"{_name_of(job)}: {cause}")


def _default_workers() -> int:
    """Return the default number of processes, which is 1 where they cannot be forked.

    Spawning imports the caller's script again, which would then need a ``__main__`` guard.
    """
    if not local_workers.FORKS or multiprocessing.current_process().daemon:
        return 1
    return min(usable_cores(), _MAX_PROCESSES)


def _name_of(job: object) -> str:
    return _name_of(job[0]) if isinstance(job, tuple) else f"video {getattr(job, 'name', job)}"


def prefetch(
    items: Iterable[Job], depth: int, abandon: Callable[[], None] | None = None
) -> Generator[Job, None, None]:
    """Prefetch items in a background thread.

    Args:
        items: The iterable that the thread reads.
        depth: The greatest number of items that may wait to be used.
        abandon: Is called if the consumer stops early, to wake the thread if it is blocked.

    Yields:
        The items, in order. An error in the thread is raised here.
    """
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
    except BaseException:
        if abandon:
            abandon()
        raise
    finally:
        stopped.set()
        while thread.is_alive():  # a runtime must not be mid-call when the process ends
            if not made.empty():
                made.get()
            thread.join(0.01)
