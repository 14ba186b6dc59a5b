"""Classifying and naming video sources: paths, pipes, URLs and arrays. Nothing here opens one."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Iterable, Tuple, Union
from urllib.parse import unquote

import numpy as np

from mmvtext_plugins.runtime.files import PathLike

Source = Union[PathLike, Iterable[Union[np.ndarray, Tuple[float, np.ndarray]]]]

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://([^/?#]*)(.*)", re.DOTALL)
_HOST = re.compile(r"(?:\[[\w:.%]+\]|[\w.-]*)(?::\d*)?")
_LONGEST_STEM = 60  # characters, which in UTF-8 still leave room for a suffix


def is_stdin(source: Source) -> bool:
    """Whether ``source`` is the string ``-``. ``Path("-")`` is a file of that name."""
    return isinstance(source, str) and source == "-"


def is_url(source: Source) -> bool:
    """Whether ``source`` is a string of the form ``scheme://...``."""
    return isinstance(source, str) and bool(_URL.fullmatch(source))


def path_of(source: Source) -> Path | None:
    """The file, folder or named pipe that ``source`` names, or None for any other source."""
    is_path = isinstance(source, (str, os.PathLike)) and not (is_stdin(source) or is_url(source))
    return Path(source) if is_path else None  # type: ignore[arg-type]


def is_live(source: Source) -> bool:
    """Whether ``source`` arrives as it is read, so that it may fall silent or never end.

    Args:
        source: Anything that ``VideoStream`` takes.

    Returns:
        True for ``-``, a URL and a named pipe. False for the rest, the caller's frames included.
    """
    path = path_of(source)
    return path.is_fifo() if path else is_stdin(source) or is_url(source)


def name_of(source: Source) -> str:
    """What messages call ``source``.

    Args:
        source: Anything that ``VideoStream`` takes.

    Returns:
        The path, ``standard input``, ``frames``, or the URL without its login and parameters.
    """
    if is_url(source):
        return "{}://{}{}".format(*_public_parts(str(source)))
    return "standard input" if is_stdin(source) else str(path_of(source) or "frames")


def stem_of(source: Source) -> str:
    """The file stem for the outputs of ``source``.

    Args:
        source: Anything that ``VideoStream`` takes.

    Returns:
        A file's stem, a folder's name, ``stdin`` or ``frames``. For a URL, the last part of its
        path without the suffix, or else its host, reduced to letters, digits and ``._-``.
    """
    if path := path_of(source):
        return Path(os.path.abspath(path)).name if path.is_dir() else path.stem
    if not is_url(source):
        return "stdin" if is_stdin(source) else "frames"
    _, host, route = _public_parts(str(source))
    last = re.split(r"[/\\]", unquote(route).rstrip("/"))[-1]
    for name in (os.path.splitext(last)[0], re.sub(r":\d*$", "", host)):
        if stem := re.sub(r"[^\w.-]+", "_", name)[:_LONGEST_STEM].strip("._-"):
            return stem
    return "stream"


def _public_parts(url: str) -> tuple[str, str, str]:
    """A URL's scheme, host with port, and path, without the parts that may be secret."""
    scheme, authority, rest = _URL.findall(url)[0]
    host = authority.rpartition("@")[2]
    # An unescaped "/", "?" or "#" in a password leaves no way to tell where the host begins.
    if not _HOST.fullmatch(host) or (":" in authority and "@" in rest):
        return scheme, "...", ""
    # Some cameras and CDNs take a password or a token as name=value within the path.
    return scheme, host, re.split(r"[?#;&=\s]", rest)[0]
