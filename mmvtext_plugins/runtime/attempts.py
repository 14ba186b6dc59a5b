"""What local workers and Ray workers share: their settings, and how they send results back."""

from __future__ import annotations

import os
import pickle
import traceback
from typing import Any, Callable, Generator, Optional, Tuple

from mmvtext_plugins.core.errors import InputError

MAX_ATTEMPTS = 3

# Each job's index and pickled result, as jobs finish. None means that its worker always died.
JobResults = Generator[Tuple[int, Optional[bytes]], None, None]

_CORES, _IN_WORKER = "MMVTEXT_CORES", "MMVTEXT_IN_WORKER"


class WorkerError(Exception):
    """The traceback of an error in a worker, attached as the cause of that error."""


def configured_cores() -> int | None:
    """Return ``$MMVTEXT_CORES``, or None if it is unset. It also tells a worker its own cores."""
    text = os.environ.get(_CORES)
    if text and not (text.isdecimal() and int(text) > 0):
        raise InputError(f"{_CORES} is a whole number from 1, not {text!r}")
    return int(text) if text else None


def worker_variables(cores: int) -> dict[str, str]:
    """Return the environment variables that mark a worker and limit it to ``cores`` threads."""
    limits = (_CORES, "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
    return {**dict.fromkeys(limits, str(cores)), _IN_WORKER: "1"}


def in_worker() -> bool:
    """Whether this process is a local worker or a Ray worker."""
    return _IN_WORKER in os.environ


def call_and_pickle(call: Callable[..., Any], *arguments: Any) -> bytes:
    """Run ``call(*arguments)``, and pickle its result or its error for :func:`unpickle_result`."""
    try:
        return pickle.dumps((call(*arguments), None), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        trace = traceback.format_exc()
        try:
            return pickle.dumps((pickle.loads(pickle.dumps(error)), trace))
        except Exception:  # not every library's errors survive pickling
            return pickle.dumps((RuntimeError(f"{type(error).__name__}: {error}"), trace))


def unpickle_result(pickled: bytes) -> Any:
    """Return the result that :func:`call_and_pickle` pickled in a worker, or raise its error."""
    value, trace = pickle.loads(pickled)
    if trace is None:
        return value
    raise value from (None if isinstance(value, InputError) else WorkerError(trace))
