"""Turning the failed import of an optional dependency into advice on what to install."""

from __future__ import annotations

import platform
import re
import sys
from contextlib import contextmanager
from typing import Iterator

from mmvtext_plugins.core.errors import InputError

# On an older Python, the extra installs without this module.
_MIN_PYTHON_OF = {"pylopdf_fonts_zh_cn": (3, 10)}
# OpenCV's usual wheel links to these for its windows, which we never open.
_NO_DESKTOP_LIBRARY = re.compile(r"(lib(?:GL|glib|gthread|xcb)\S*): cannot open shared object file")


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import in the block into an :class:`InputError` that says what to install.

    Args:
        extra: The name of the package's extra that provides the imports, such as ``spot``.
    """
    try:
        yield
    except ModuleNotFoundError as error:
        if str(error.name).startswith("mmvtext_plugins"):
            raise
        raise InputError(_missing_package(str(error.name), extra)) from None
    except ImportError as error:
        library = _NO_DESKTOP_LIBRARY.match(str(error))
        if not library:
            raise
        raise InputError(
            f"OpenCV needs the system library {library[1]}. Install it (on Debian and Ubuntu: "
            "apt-get install libgl1 libglib2.0-0), or uninstall the package opencv-python and "
            "install opencv-python-headless"
        ) from None


def _missing_package(module: str, extra: str) -> str:
    from mmvtext_plugins.runtime.installing import install_command

    minimum = _MIN_PYTHON_OF.get(module)
    if minimum and sys.version_info < minimum:
        return (
            f"this needs the package {module!r}, which is for Python {minimum[0]}.{minimum[1]} or "
            f"newer; this is Python {platform.python_version()}"
        )
    return f"this needs the package {module!r}. Run: {install_command(extra)}"
