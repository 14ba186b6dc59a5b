"""Reading recognition datasets of cropped lines: an LMDB as MMOCR writes it, or MJSynth."""

from __future__ import annotations

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.formats.sources import decode
from mmvtext_plugins.runtime.extras import needs_extra

_MJSYNTH_LIST = "annotation_train.txt"


@lru_cache(maxsize=None)
def _database(path: Path) -> Any:
    """Open an LMDB once per process, as it requires. With no locks, forked workers can share it."""
    with needs_extra("mm"):
        import lmdb

    try:
        return lmdb.open(os.fspath(path), readonly=True, lock=False, readahead=False)
    except lmdb.Error as error:
        raise InputError(f"is not an LMDB that can be read ({error})") from None


class LmdbLines:
    """Line images and their labels in an LMDB, as MMOCR and most papers write it.

    Args:
        path: The folder that holds ``data.mdb``.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        count = self._value("num-samples")
        if not count.strip().isdigit():
            raise InputError("has no number under the key num-samples")
        self._count = int(count)

    def _value(self, key: str) -> bytes:
        with _database(self.path).begin() as transaction:
            return bytes(transaction.get(key.encode(), b""))

    def __len__(self) -> int:
        return self._count

    def text(self, index: int) -> str:
        """Return the label of line ``index``, counted from 0."""
        key = f"label-{index + 1:09d}"
        with located(f"{self.path}: {key}"):
            return decode(self._value(key))

    def encoded_image(self, index: int) -> bytes:
        """Return the image file of line ``index``, or empty bytes if it is missing."""
        return self._value(f"image-{index + 1:09d}")


class MJSynthLines:
    """Line images in MJSynth's layout, where each file's name holds its label.

    Args:
        path: The list of images. Each row names one, such as ``./2425/1/115_Lube_45484.jpg``.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        # One array rather than millions of strings, which each worker would come to copy.
        names = [row.split()[0] for row in decode(path.read_bytes()).splitlines() if row.strip()]
        if not names:
            raise InputError("lists no images")
        for number, name in enumerate(names, 1):
            if name.rpartition("/")[2].count("_") < 2:
                raise InputError(f"entry {number}: {name!r} is not named as NUMBER_WORD_NUMBER.jpg")
        self._names = np.array([name.encode() for name in names])

    def __len__(self) -> int:
        return len(self._names)

    def text(self, index: int) -> str:
        """Return the label of line ``index``, counted from 0."""
        name: str = self._names[index].decode().rpartition("/")[2]
        return name.partition("_")[2].rpartition("_")[0]

    def encoded_image(self, index: int) -> bytes:
        """Return the image file of line ``index``, or empty bytes if it is missing."""
        file: Path = self.path.parent / self._names[index].decode()
        return file.read_bytes() if os.path.isfile(file) else b""


def open_line_images(source: str) -> LmdbLines | MJSynthLines:
    """Open the dataset at ``source``: an LMDB's folder, or MJSynth's folder or list of images."""
    path = Path(source).expanduser()
    with located(path):
        if (path / "data.mdb").is_file():
            return LmdbLines(path)
        if path.is_file() or (path := path / _MJSYNTH_LIST).is_file():
            return MJSynthLines(path)
        raise InputError(f"holds neither an LMDB's data.mdb nor MJSynth's {_MJSYNTH_LIST}")
