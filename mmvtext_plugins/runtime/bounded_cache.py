"""A cache folder with a limit on its size, which many processes may fill at once."""

from __future__ import annotations

import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Iterable

from mmvtext_plugins.runtime.files import write_atomically

_ENTRY_NAME = re.compile(r"[0-9a-f]{32}")
# An entry used more lately than this may belong to a run that is still going.
_SECONDS_IN_USE = 24 * 3600
_BYTES_LEFT_FREE = 5 * 10**9
# A process measures the folder again after it has filled this share of the room that it found.
_SHARE_OF_ROOM = 1 / 64


class BoundedCache:
    """A folder of entries, each a subfolder of files, named by 32 hexadecimal digits.

    When it is full, the entries that nobody has used for a day make room, the oldest first. After
    that it takes nothing more. Dropping entries that are in use would only have them made again
    and again, since training draws from them at random.

    Args:
        folder: Where the entries are.
        most_bytes: The limit. Each process that writes may pass it by one file.
        in_use: The entries that this run needs, which it never removes.
    """

    def __init__(self, folder: Path, most_bytes: float, in_use: Iterable[str]) -> None:
        self.folder, self._most_bytes, self._in_use = folder, most_bytes, set(in_use)
        self._allowance, self._is_full = 0.0, False
        for name in self._in_use:
            with suppress(OSError):
                os.utime(folder / name)

    def has_room(self) -> bool:
        """Whether another file may be written. Once it is not so, it stays so in this process."""
        if self._allowance <= 0 and not self._is_full:
            try:
                self._allowance = self._make_room() * _SHARE_OF_ROOM
            except OSError:
                self._allowance = 0
            self._is_full = self._allowance <= 0
        return not self._is_full

    def write(self, path: Path, content: bytes) -> None:
        """Save a file of an entry, whole or not at all. A failure counts as being full."""
        self._allowance -= len(content)
        try:
            write_atomically(path, content)
        except OSError:
            self._is_full = True

    def _make_room(self) -> float:
        """The bytes that are left, after removing old entries if there were none."""
        self.folder.mkdir(parents=True, exist_ok=True)
        entries = []
        for path in self.folder.iterdir():
            with suppress(OSError):  # another process may be removing it
                if _ENTRY_NAME.fullmatch(path.name):
                    entries.append((path.stat().st_mtime, _bytes_in(path), path))
        room = min(
            self._most_bytes - sum(size for _, size, _ in entries),
            shutil.disk_usage(self.folder).free - _BYTES_LEFT_FREE,
        )
        # Some to spare, so that the folder is not measured again for each file.
        wanted = self._most_bytes / 10 if room <= 0 else 0
        for used, size, path in sorted(entries):
            is_idle = path.name not in self._in_use and used < time.time() - _SECONDS_IN_USE
            if room <= wanted and is_idle:
                shutil.rmtree(path, ignore_errors=True)
                room += 0 if path.exists() else size
        return room


def _bytes_in(folder: Path) -> int:
    size = 0
    for file in list(os.scandir(folder)):
        with suppress(FileNotFoundError):  # another process has renamed what it was writing
            size += file.stat().st_size
    return size
