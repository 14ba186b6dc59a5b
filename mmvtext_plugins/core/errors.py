"""The error for input that the user can fix. Commands show it without a traceback."""

from __future__ import annotations

from contextlib import contextmanager
from typing import Iterator


class InputError(ValueError):
    """An error in a file, folder or setting. The message names it and gives the cause."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put ``place``, such as a file or a line, before the message of an InputError in the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
