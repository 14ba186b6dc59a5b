"""Listing, reading and decoding the files in a folder or zip. Nothing is unpacked to disk."""

from __future__ import annotations

import codecs
import os
import zipfile
import zlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Iterator

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.limits import MAX_ARCHIVE_BYTES, MAX_ARCHIVE_MEMBERS, MAX_FILE_BYTES

_OPENING_BYTES = 1024
_MAX_NAME_LENGTH = 255
_LABEL_SUFFIXES = (".json", ".xml", ".txt", ".zip")
# Codecs that a file could declare, but that no text is saved in. Some give invalid characters.
_REFUSED_CODECS = ("idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape", "utf-7")


@dataclass(frozen=True)
class Source:
    """A file on disk or in a zip, which is read within the limits on size.

    Attributes:
        path: The file, or the zip that holds it.
        relative: Its path from the folder or zip that was listed.
        size: Its size in bytes, when unpacked.
        member: Its name in the zip, or None for a file on disk.
    """

    path: Path
    relative: PurePosixPath
    size: int
    member: str | None = None

    @classmethod
    def of(cls, path: Path) -> Source:
        """Describe the file on disk at ``path``."""
        return cls(path, PurePosixPath(path.name), path.stat().st_size)

    def __str__(self) -> str:
        return str(self.path) if self.member is None else f"{self.path}/{self.member}"

    @property
    def suffix(self) -> str:
        """The file's suffix, in lower case."""
        return self.relative.suffix.lower()

    def read(self) -> bytes:
        """Return the file's bytes, or raise an InputError if it is too large."""
        if self.size > MAX_FILE_BYTES:
            raise InputError(f"is larger than the limit of {MAX_FILE_BYTES >> 20} MiB for a file")
        return self.head(self.size + 1) if self.member else self.path.read_bytes()

    def head(self, length: int = 64) -> bytes:
        """Return the first ``length`` bytes. No more is unpacked, whatever size a zip claims."""
        if self.member is None:
            with self.path.open("rb") as plain:
                return plain.read(length)
        try:
            archive = _open_archive(self.path, self.path.stat().st_mtime_ns, os.getpid())
            with archive.open(self.member) as file:
                return file.read(length)
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            RuntimeError,
            ValueError,
        ) as error:
            raise InputError(f"cannot be unpacked ({error})") from None

    def opening(self, encoding: str | None) -> str:
        """Return enough of the file's text, decoded from ``encoding``, to recognise its format."""
        return decode(self.head(_OPENING_BYTES), encoding, errors="ignore")


def check_name(name: str) -> None:
    """Raise an InputError if ``name``, which was read from a file, cannot be a file's name."""
    if len(name) > _MAX_NAME_LENGTH or "\0" in name:
        raise InputError(f"the name {name!r:.40} is too long for a file's, or holds a NUL")


def decode(data: bytes, encoding: str | None = None, errors: str = "strict") -> str:
    """Decode a text file, and remove any byte order mark.

    Args:
        data: The file's bytes.
        encoding: Its encoding, if it is not UTF-8.
        errors: What to do with invalid bytes, as for ``bytes.decode``.

    Returns:
        The text.

    Raises:
        InputError: The encoding is unknown, or the bytes are not valid in it.
    """
    try:
        if encoding and codecs.lookup(encoding).name in _REFUSED_CODECS:
            raise LookupError(encoding)
        return data.decode(encoding or "utf-8", errors).lstrip("\ufeff")
    except LookupError:
        raise InputError(f"{encoding!r} is not a known text encoding") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"line {line}, byte {error.start}: the text is not {encoding or 'UTF-8'}. Save it as "
            "UTF-8, or name its encoding with --encoding (such as gbk or utf-16)"
        ) from None


def encoding_of(encodings: str | None, is_truth: bool) -> str | None:
    """Choose the encoding of the ground truth or of the results.

    Args:
        encodings: One name for both, two names such as ``gbk,utf-8``, or None.
        is_truth: Choose the first name, which is the ground truth's.

    Returns:
        The name, or None if none was given.
    """
    return encodings and encodings.split(",")[0 if is_truth else -1].strip()


def list_sources(path: Path, suffixes: tuple[str, ...] = _LABEL_SUFFIXES) -> list[Source]:
    """List the files at or under a path, without hidden files and macOS's additions.

    Args:
        path: A file, a folder or a zip.
        suffixes: In a folder, only the files with these suffixes are listed.

    Returns:
        The files, sorted by their relative paths.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_dir():
        found = [
            Source(file, PurePosixPath(file.relative_to(path).as_posix()), file.stat().st_size)
            for file in _walk(path, suffixes, set())
        ]
    elif path.suffix.lower() == ".zip":
        found = _list_archive(path)
    else:
        return [Source.of(path)]
    return sorted(found, key=lambda source: source.relative)


def is_system_file(name: str) -> bool:
    """Whether ``name`` is a hidden file, an Office lock file or macOS's ``__MACOSX`` folder."""
    return name.startswith((".", "~$")) or name == "__MACOSX"


def _walk(folder: Path, suffixes: tuple[str, ...], seen: set[Path]) -> Iterator[Path]:
    seen.add(folder.resolve())  # linked folders are followed, but never in a circle
    for entry in os.scandir(folder):
        if is_system_file(entry.name):
            continue
        if entry.is_file():
            if entry.name.lower().endswith(suffixes):
                yield Path(entry)
        elif entry.is_dir() and Path(entry).resolve() not in seen:
            yield from _walk(Path(entry), suffixes, seen)


@lru_cache(maxsize=2)
def _open_archive(path: Path, modified: int, process: int) -> zipfile.ZipFile:
    """Open a zip, and keep it open so that its directory is read only once.

    ``modified`` and ``process`` are only keys of the cache. Forked processes must not share a file
    position.
    """
    return zipfile.ZipFile(path)


def _list_archive(path: Path) -> list[Source]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [
                member for member in archive.infolist() if member.filename[-1:] not in ("", "/")
            ]
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError(f"{path}: is not a readable zip file ({error})") from None
    if len(members) > MAX_ARCHIVE_MEMBERS:
        raise InputError(f"{path}: holds more than the limit of {MAX_ARCHIVE_MEMBERS:,} files")
    if sum(member.file_size for member in members) > MAX_ARCHIVE_BYTES:
        raise InputError(f"{path}: unpacks past the limit of {MAX_ARCHIVE_BYTES >> 30} GiB")
    sources = []
    for member in members:
        place = PureWindowsPath(member.filename)
        if place.anchor or ".." in place.parts:
            raise InputError(f"{path}: {member.filename!r} would unpack outside its folder")
        with located(path):
            check_name(max(place.parts, key=len, default=""))
        if member.file_size > MAX_FILE_BYTES:
            raise InputError(
                f"{path}: {member.filename!r} unpacks past the limit of "
                f"{MAX_FILE_BYTES >> 20} MiB for a file"
            )
        # Python inflates bzip2 and LZMA without a bound, so a false size would go unchecked.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(
                f"{path}: {member.filename!r} is not packed with deflate; zip it again"
            )
        if not any(map(is_system_file, place.parts)):
            relative = PurePosixPath(*place.parts)
            sources.append(Source(path, relative, member.file_size, member.filename))
    return sources
