"""Printing input errors as one line in scripts that catch no exceptions, such as MMOCR's own."""

from __future__ import annotations

import functools
import sys
from typing import Any, Callable

from mmvtext_plugins.core.errors import InputError


def show_input_errors_plainly() -> None:
    """Print an uncaught :class:`InputError` as one line, with no traceback."""
    sys.excepthook = functools.partial(_show_error, sys.excepthook)


def _show_error(
    otherwise: Callable[..., Any], kind: type[BaseException], error: BaseException, trace: Any
) -> None:
    if isinstance(error, InputError):
        # A loader's worker sends its whole traceback as the message.
        print(f"error: {str(error).rpartition('InputError: ')[2].strip()}", file=sys.stderr)
    else:
        otherwise(kind, error, trace)
