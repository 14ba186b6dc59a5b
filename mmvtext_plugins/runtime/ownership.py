"""Protecting users' files: a command replaces only its own output, and only if it is unchanged.

Each output has a record of its digest in the hidden folder ``.mmvtext`` beside it. So workers share
no record, and a folder keeps its records when it is moved or copied.
"""

from __future__ import annotations

import hashlib
import os
from collections import defaultdict
from contextlib import contextmanager, suppress
from itertools import dropwhile
from pathlib import Path
from typing import Callable, Collection, Iterable, Iterator

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.runtime.files import (
    PathLike,
    as_bytes,
    atomic_path,
    digest_of,
    is_stream,
    refuse_folder,
    refuse_overwriting,
    write_atomically,
)

RECORDS_FOLDER = ".mmvtext"


class Owner:
    """Writes one command's outputs atomically, and refuses to replace any other file.

    It can be pickled and sent to workers.

    Example:
        >>> owner = Owner("track", force)
        >>> owner.claim(targets, inputs)  # before the long work
        >>> owner.write(targets[0], content)

    Args:
        command: The command that owns the files. For example, ``track`` may not replace what
            ``convert`` wrote.
        force: Replace any file except an input.
    """

    def __init__(self, command: str, force: bool = False) -> None:
        self.command, self.force = command, force

    def claim(
        self,
        outputs: Iterable[PathLike],
        inputs: Iterable[PathLike] = (),
        content_of: Callable[[Path], bytes] | None = None,
    ) -> None:
        """Check that the outputs may be written, without writing anything.

        Args:
            outputs: The files to be written.
            inputs: The files to be read, which not even ``force`` replaces.
            content_of: Gives an output's new bytes, where that is quick. A file that already has
                them is accepted without a record. The calls stop at the first file that differs.

        Raises:
            InputError: An output is an input, a folder, or a file that may not be replaced.
        """
        paths = list(map(Path, outputs))
        refuse_overwriting(paths, inputs)
        for path in paths:
            refuse_folder(path)
        kept = [path for path in paths if not self.may_replace(path)]
        if content_of:
            kept = list(dropwhile(lambda path: content_of(path) == path.read_bytes(), kept))
        if kept:
            others = f" The same goes for up to {len(kept) - 1:,} more." if len(kept) > 1 else ""
            raise InputError(
                f"{kept[0]}: differs from {self.command}'s own output: it was not written by "
                f"{self.command}, or has been changed since.{others} Choose another place, or "
                "replace it with --force (force=True in Python)"
            )

    def may_replace(self, path: Path) -> bool:
        """Whether writing ``path`` is forced, or loses nothing but this command's own output."""
        if self.force or is_stream(path) or not path.exists():
            return True
        # An empty file that nobody emptied is a placeholder, as `mktemp` makes.
        is_placeholder = path.is_file() and not path.stat().st_size and not self._recorded(path)
        return is_placeholder or self.owns(path)

    def owns(self, path: Path) -> bool:
        """Whether ``path`` is a file that this command wrote, unchanged."""
        recorded = self._recorded(path)
        return bool(recorded) and path.is_file() and self._entry(digest_of(path)) in recorded

    def has_written(self, path: Path) -> bool:
        """Whether this command wrote a file at ``path``, which may have been changed since."""
        return any(entry.endswith(self._entry("")) for entry in self._recorded(path))

    def write(self, path: PathLike, content: bytes | str) -> None:
        """Write ``content`` to ``path``, as UTF-8 if it is text. See :meth:`writing`."""
        with self.writing(path) as partial:
            partial.write_bytes(as_bytes(content))

    @contextmanager
    def writing(self, path: PathLike) -> Iterator[Path]:
        """Write an output atomically, and record its digest.

        Ownership is checked at the end, since the file may have been edited during the work. A file
        that already has the new bytes is accepted, whoever wrote it.

        Args:
            path: The output.

        Yields:
            The path of a temporary file to write to, which then replaces ``path``.
        """
        path = Path(path)
        with atomic_path(path) as partial:
            yield partial
            if not is_stream(path):
                new = self._entry(digest_of(partial))
                old = self._entry(digest_of(path)) if path.exists() else new
                is_ours = old in self._recorded(path)
                if old != new and not is_ours:
                    self.claim([path])
                # Recorded first, with both versions, so that a kill leaves a file known as ours.
                self._record(path, {old, new} if is_ours else {new})

    def adopt(self, path: Path) -> None:
        """Record ``path``, which the caller knows to be this command's unchanged output."""
        self._record(path, {self._entry(digest_of(path))})

    def remove(self, path: Path) -> None:
        """Delete the outdated output ``path``, if it is this command's own and unchanged."""
        if self.owns(path):
            record = record_path(path)
            path.unlink()
            record.unlink(missing_ok=True)

    def _entry(self, digest: str) -> str:
        return f"{digest} {self.command}"

    def _recorded(self, path: Path) -> Collection[str]:
        with suppress(OSError):
            return record_path(path).read_text("ascii", "replace").splitlines()
        return ()

    def _record(self, path: Path, entries: set[str]) -> None:
        write_atomically(record_path(path), "".join(f"{entry}\n" for entry in sorted(entries)))


class FolderOwner(Owner):
    """An :class:`Owner` for a folder of many images, with one record for all of them.

    The record lies beside the folder, so that the folder holds only images. Only one process may
    write at a time.

    Args:
        command: The command that owns the images.
        folder: The folder of images.
        force: Replace any file except an input.
    """

    def __init__(self, command: str, folder: Path, force: bool = False) -> None:
        super().__init__(command, force)
        self._record_path = record_path(folder)
        self._entries: dict[str, set[str]] = defaultdict(set)
        for line in super()._recorded(folder):
            entry, _, name = line.partition("\t")
            self._entries[name].add(entry)

    def _recorded(self, path: Path) -> Collection[str]:
        return self._entries.get(path.name, ())

    def _record(self, path: Path, entries: set[str]) -> None:
        self._record_path.parent.mkdir(parents=True, exist_ok=True)
        with self._record_path.open("a", encoding="ascii") as record:
            # Each line starts afresh, in case a kill cut the last one short.
            record.writelines(f"\n{one}\t{path.name}" for one in entries - self._entries[path.name])
        self._entries[path.name] |= entries


def record_path(output: Path) -> Path:
    """Return where the record of ``output`` is kept.

    Its name is short and has no suffix, so a search for label files never finds it.
    """
    output = output.resolve()
    return (
        output.parent / RECORDS_FOLDER / hashlib.sha256(os.fsencode(output.name)).hexdigest()[:32]
    )
