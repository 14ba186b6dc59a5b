"""A pool of worker processes on this machine that survives the death of a worker.

Each worker has its own pipe, so a death affects one known job, which is then retried. In the
standard library's pools, a death fails every job or hangs. In Pebble's, the workers share one pipe
and its lock, and cannot each be given a GPU.
"""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
from collections import Counter, deque
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any, Callable, Sequence

from mmvtext_plugins.runtime.attempts import (
    MAX_ATTEMPTS,
    JobResults,
    call_and_pickle,
    worker_variables,
)
from mmvtext_plugins.runtime.gpus import VISIBLE_GPUS, visible_gpus

FORKS = sys.platform == "linux"
_SHUTDOWN_SECONDS = 5


def run_jobs(
    work: Callable[[Any], Any], jobs: Sequence[Any], workers: int, cores_each: int
) -> JobResults:
    """Run jobs in worker processes, and retry a job whose worker dies.

    Args:
        work: The function to call with each job.
        jobs: The jobs. Each is read only when a worker is free for it.
        workers: The greatest number of processes.
        cores_each: The number of threads that each process may use.

    Yields:
        Each job's index and pickled result, in the order in which the jobs finish. The result is
        None if the worker died on every attempt.
    """
    context: Any = multiprocessing.get_context("fork" if FORKS else "spawn")
    waiting = deque(range(len(jobs)))
    deaths: Counter[int] = Counter()
    process_at: dict[Any, Any] = {}
    job_at: dict[Any, int] = {}
    gpus = visible_gpus()
    gpu_at: dict[Any, str] = {}

    def start() -> Any:
        parent_end, child_end = context.Pipe()
        inherited = [*process_at, parent_end] if FORKS else []
        variables = worker_variables(cores_each)
        if len(gpus) > 1:  # every library takes the first GPU that it sees
            in_use = [gpu_at[pipe] for pipe in process_at]
            variables[VISIBLE_GPUS] = gpu_at[parent_end] = min(gpus, key=in_use.count)
        arguments = work, child_end, inherited, variables
        process = context.Process(target=_serve, args=arguments, daemon=True)
        process.start()
        child_end.close()
        process_at[parent_end] = process
        return parent_end

    def dispatch() -> None:
        while waiting and len(job_at) < workers:
            pipe = next((pipe for pipe in process_at if pipe not in job_at), None) or start()
            job_at[pipe] = waiting.popleft()
            with suppress(ConnectionError):  # a death shows when the result is read
                pipe.send(jobs[job_at[pipe]])

    try:
        dispatch()
        while job_at:
            pipe: Any = wait(list(job_at))[0]
            index, pickled = job_at.pop(pipe), None
            try:
                pickled = pipe.recv_bytes()
            except (EOFError, OSError):
                _stop({pipe: process_at.pop(pipe)})
                deaths[index] += 1
            retry = pickled is None and deaths[index] < MAX_ATTEMPTS
            if retry:
                waiting.appendleft(index)
            dispatch()
            if not retry:
                yield index, pickled
    finally:
        for pipe in job_at:
            process_at[pipe].terminate()
        _stop(process_at)


def _stop(process_at: dict[Any, Any]) -> None:
    for pipe in process_at:
        pipe.close()
    for process in process_at.values():
        process.join(_SHUTDOWN_SECONDS)
        process.kill()
        process.join()


def _serve(
    work: Callable[[Any], Any], pipe: Any, inherited: list[Any], variables: dict[str, str]
) -> None:
    """The main loop of a worker: receive a job, run it, and send back the result."""
    for other_end in inherited:  # or no worker would notice its parent's death
        other_end.close()
    multiprocessing.current_process().daemon = False  # the work may start processes of its own
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _exit_removing_partial_files)
    os.environ.update(variables)
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send_bytes(call_and_pickle(work, pipe.recv()))


def _exit_removing_partial_files(number: int, frame: object) -> None:
    sys.exit(128 + number)
