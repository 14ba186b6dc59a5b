"""Running jobs on an existing Ray cluster.

We never start a cluster: Ray's head asks the cloud providers' metadata addresses where it is, even
when its usage statistics and dashboard are off.
"""

from __future__ import annotations

import logging
import os
import pickle
import platform
import socket
import time
from contextlib import contextmanager
from itertools import islice
from typing import Any, Callable, Iterator, Sequence
from urllib.parse import urlsplit

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.runtime.attempts import (
    MAX_ATTEMPTS,
    JobResults,
    call_and_pickle,
    configured_cores,
    worker_variables,
)
from mmvtext_plugins.runtime.extras import needs_extra

_SECONDS_TO_CONNECT = 5
_SECONDS_BETWEEN_COUNTS = 5
# More tasks than fit, so that no CPU waits for us and an autoscaler sees a reason to grow.
_TASKS_PER_SLOT = 2
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def run_jobs(
    work: Callable[[Any], Any], jobs: Sequence[Any], workers: int | None, address: str
) -> JobResults:
    """Run jobs as Ray tasks, and retry a job whose worker dies.

    Args:
        work: The function to call with each job.
        jobs: The jobs. Only a few more are submitted than the cluster has room for.
        workers: The greatest number of tasks at a time, or None to follow the cluster's size.
        address: The ``HOST:PORT`` of the cluster's head, or ``auto``.

    Yields:
        Each job's index and pickled result, in the order in which the jobs finish. The result is
        None if the worker died on every attempt.
    """
    cores = configured_cores() or 1
    variables = {name: value for name, value in os.environ.items() if name.startswith("MMVTEXT_")}
    setting = os.getcwd(), {**variables, **worker_variables(cores)}
    with _connected(address) as ray:
        task = ray.remote(num_cpus=cores, max_retries=MAX_ATTEMPTS - 1)(_run_task)
        waiting, counted_at, limit = enumerate(jobs), -float("inf"), 0
        running: dict[Any, int] = {}
        try:
            while True:
                if time.monotonic() > counted_at + _SECONDS_BETWEEN_COUNTS:
                    slots = max(int(ray.cluster_resources().get("CPU", 0)) // cores, 1)
                    limit, counted_at = workers or _TASKS_PER_SLOT * slots, time.monotonic()
                for index, job in islice(waiting, max(limit - len(running), 0)):
                    running[task.remote(*setting, ray.cloudpickle.dumps((work, job)))] = index
                if not running:
                    return
                for done in ray.wait(list(running), timeout=_SECONDS_BETWEEN_COUNTS)[0]:
                    yield running.pop(done), _fetch(ray, done, address)
        finally:
            for unfinished in running:
                ray.cancel(unfinished)


def _fetch(ray: Any, done: Any, address: str) -> bytes | None:
    errors = ray.exceptions
    try:
        return bytes(ray.get(done))
    except (
        errors.WorkerCrashedError,
        errors.OutOfMemoryError,
        errors.NodeDiedError,
        errors.ObjectLostError,
    ):
        return None
    except errors.RayError as error:
        raise InputError(
            f"the Ray cluster at {address} cannot do the work ({_last_line(error)}). Each of its "
            "machines needs this version of mmvtext-plugins"
        ) from None


def _run_task(folder: str, variables: dict[str, str], pickled: bytes) -> bytes:
    def call() -> Any:
        with _driver_environment(folder, variables):
            # Unpickle only now: it imports libraries that read their thread count once.
            work, job = pickle.loads(pickled)
            return work(job)

    return call_and_pickle(call)


@contextmanager
def _driver_environment(folder: str, variables: dict[str, str]) -> Iterator[None]:
    """Use the driver's working folder and environment variables in the block.

    They are restored afterwards, since the worker may go on to run the caller's own tasks.
    """
    if not os.path.isdir(folder):
        raise InputError(
            f"{folder}: is not on {platform.node()}; run from a folder that every machine shares"
        )
    own_folder, own_variables = os.getcwd(), dict(os.environ)
    os.chdir(folder)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.chdir(own_folder)
        for name in variables:
            del os.environ[name]
        os.environ.update(own_variables)


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """Connect to the cluster, and yield the ``ray`` module.

    If the caller has already connected, that connection is used and left open.
    """
    with located(f"the Ray address {address!r}"):
        host_and_port = None if address == "auto" else _host_and_port(address)
    # Ray reads these on import. By default it tries a wrong address for many minutes.
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "1")
    os.environ.setdefault("RAY_py_gcs_connect_timeout_s", str(_SECONDS_TO_CONNECT))
    if host_and_port and host_and_port[0] in _LOOPBACK:
        # On Linux too, this keeps Ray from swapping loopback for the machine's outward address.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    with needs_extra("ray"):
        import ray

    if ray.is_initialized():
        yield ray
        return
    if address == "auto" and os.environ.get("RAY_ADDRESS") == "local":
        raise InputError("RAY_ADDRESS is 'local', which names no running cluster")
    try:
        if host_and_port:
            socket.create_connection(host_and_port, _SECONDS_TO_CONNECT).close()
        ray.init(address, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        ray.shutdown()
        raise InputError(
            f"cannot join a Ray cluster at {address} ({_last_line(error)}). Check the address, "
            "and run this on one of the cluster's machines"
        ) from None
    try:
        yield ray
    finally:
        ray.shutdown()


def _host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and not parts.path:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InputError("expected the HOST:PORT of a running cluster's head, or auto")


def _last_line(error: BaseException) -> str:
    return (str(error.__cause__ or error).strip() or type(error).__name__).splitlines()[-1]
