"""Errors that are the user's to fix, and so are shown without a traceback."""

from __future__ import annotations

from contextlib import contextmanager
from typing import Iterator


class InputError(ValueError):
    """A file, folder or setting cannot be used. The message names it and says why."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put ``place`` in front of the message of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import inside into the command that installs ``extra``."""
    try:
        yield
    except ModuleNotFoundError as error:
        if str(error.name).startswith("mmvtext_plugins"):
            raise
        from mmvtext_plugins.core.installing import install_command

        raise InputError(
            f"this needs the package {error.name!r}. Run: {install_command(extra)}"
        ) from None
