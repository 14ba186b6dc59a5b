"""File helpers: atomic writes, the names of images and videos, digests and the cache folder."""

from __future__ import annotations

import errno
import hashlib
import os
import re
import shutil
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Iterable, Iterator, Union

from mmvtext_plugins.core.errors import InputError

PathLike = Union[str, "os.PathLike[str]"]

VIDEO_SUFFIXES = tuple(
    ".mp4 .mkv .avi .mov .webm .ts .mts .m2ts .flv .m4v .mpg .mpeg .wmv .3gp .3g2 .asf .divx .dv "
    ".f4v .gif .h264 .h265 .hevc .m2t .m2v .mjpeg .mxf .ogm .ogv .qt .rm .rmvb .vob .y4m".split()
)
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
_BLOCK_BYTES = 1 << 20
_OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)  # these come with no file name


def is_photo(path: Path) -> bool:
    """Whether ``path`` names one image, which counts as a video of one frame."""
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.is_dir()


def image_names(folder: Path) -> list[str]:
    """Return the sorted names of the images in ``folder``, without hidden files."""
    names = sorted(os.listdir(folder))
    return [name for name in names if name.lower().endswith(IMAGE_SUFFIXES) and name[0] != "."]


def split_frame_name(name: str) -> tuple[str, int] | None:
    """Split an image's name into its prefix and its frame number.

    ``img_0012.jpg`` gives ``("img_", 12)``. A name with no number gives None.
    """
    parts = re.fullmatch(r"(.*?)(\d+)\D*", os.path.splitext(name)[0], re.DOTALL)
    return (parts[1], int(parts[2])) if parts else None


def unicode_name(name: str) -> str:
    """Return a file name as text that UTF-8 can encode. A name that is not UTF-8 is read as GBK."""
    raw = name.encode(errors="surrogateescape")
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("gb18030", "backslashreplace")


def is_stream(path: Path) -> bool:
    """Whether ``path`` is a pipe, a device or an open descriptor, such as ``/dev/stdout``."""
    return _descriptor(path) is not None or (
        path.exists() and not (path.is_file() or path.is_dir())
    )


def _descriptor(path: Path) -> int | None:
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", str(path))
    return int(numbered[1]) if numbered else {"/dev/stdout": 1, "/dev/stderr": 2}.get(str(path))


def refuse_folder(path: Path) -> None:
    """Raise an InputError if a folder is where the file ``path`` is to be written."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder, where a file is to be written")


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Write a file atomically, through a temporary file that replaces it if the block succeeds.

    A symbolic link is followed, and a stream is sent the finished file. An ``OSError`` names
    ``path``, not the temporary file.

    Args:
        path: The file to write. Its folder is created if necessary.

    Yields:
        The path of the temporary file, which is hidden and lies beside ``path``.
    """
    path = Path(path)
    refuse_folder(path)
    if is_stream(path):
        with _sent_to_stream(path) as partial:
            yield partial
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(target)
    except OSError as error:
        if str(error.filename) == str(partial) or error.errno in _OUT_OF_SPACE:
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def _sent_to_stream(path: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        partial = Path(folder, path.name)
        yield partial
        # Opened again by name, a redirected descriptor would empty its file.
        descriptor = _descriptor(path)
        destination = path if descriptor is None else os.dup(descriptor)
        with partial.open("rb") as file, open(destination, "wb") as stream:
            shutil.copyfileobj(file, stream)


def as_bytes(content: bytes | str) -> bytes:
    """Encode text as UTF-8. A file name in it that is not UTF-8 is escaped, as JSON would do."""
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def write_atomically(path: PathLike, content: bytes | str) -> None:
    """Write ``content`` to ``path`` atomically. For a user's outputs, use ``ownership.Owner``."""
    with atomic_path(path) as partial:
        partial.write_bytes(as_bytes(content))


def refuse_overwriting(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """Raise an InputError if one of ``outputs`` is the same file as one of ``inputs``."""

    def identity(path: PathLike) -> tuple[int, int]:
        status = os.stat(path)
        return status.st_dev, status.st_ino

    protected = {identity(path) for path in inputs if os.path.exists(path)}
    for output in outputs:
        if os.path.exists(output) and identity(output) in protected:
            raise InputError(f"{output}: is one of the inputs; choose another place for the output")


def cache_folder() -> Path:
    """Return the cache folder: ``$MMVTEXT_CACHE``, or else ``mmvtext`` in the user's cache."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("MMVTEXT_CACHE") or Path(home, "mmvtext"))


def digest_of(path: Path) -> str:
    """Return the SHA-256 of the file at ``path``, in hexadecimal."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for block in iter(lambda: file.read(_BLOCK_BYTES), b""):
            digest.update(block)
    return digest.hexdigest()


def fingerprint(video: Path) -> str:
    """Compute a digest that identifies a video, and stays the same after a copy or a move.

    Only three blocks of a video file are read. Images are read whole, since two uncompressed images
    can differ in a few pixels and in nothing else.

    Args:
        video: A video file, a folder of frames or a photograph.

    Returns:
        The digest, in hexadecimal.
    """
    digest = hashlib.sha256()
    if video.is_dir():
        for name in image_names(video):
            digest.update(os.fsencode(name) + fingerprint(video / name).encode())
    elif video.is_file():
        if is_photo(video):
            return digest_of(video)
        size = video.stat().st_size
        with video.open("rb") as file:
            for offset in (0, size // 2, max(size - _BLOCK_BYTES, 0)):
                file.seek(offset)
                digest.update(b"%d" % size + file.read(_BLOCK_BYTES))
    return digest.hexdigest()
