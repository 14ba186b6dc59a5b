"""Handling Ctrl-C, so that long work can stop cleanly."""

from __future__ import annotations

import signal
import threading
from contextlib import contextmanager
from typing import Callable, Iterator

from mmvtext_plugins.runtime.attempts import in_worker


@contextmanager
def on_interrupt(request_stop: Callable[[], None]) -> Iterator[None]:
    """Make the first Ctrl-C in the block call ``request_stop``. Only a second one raises.

    This has no effect in a worker, outside the main thread, or in a program that handles the signal
    itself.

    Args:
        request_stop: Asks the work to finish early.
    """
    usual = signal.default_int_handler
    on_main_thread = threading.current_thread() is threading.main_thread()
    if in_worker() or not on_main_thread or signal.getsignal(signal.SIGINT) is not usual:
        yield
        return

    def handle(*_: object) -> None:
        signal.signal(signal.SIGINT, usual)
        request_stop()

    signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
