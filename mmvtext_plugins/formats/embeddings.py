"""Embeddings of saved detections, one per box, in ``<name>.embeds.npy`` beside ``<name>.json``."""

from __future__ import annotations

import io
import math
from collections import defaultdict
from pathlib import Path
from typing import Sequence

import numpy as np
from numpy.lib import format as npy

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.formats.catalog import LabelFile
from mmvtext_plugins.formats.sources import Source, list_sources
from mmvtext_plugins.runtime.ownership import Owner

EMBEDS_SUFFIX = ".embeds.npy"


def save_embeds(owner: Owner, detections: Path, table: TextTable) -> None:
    """Save a table's embeddings or, if it has none, remove an outdated file of them.

    Args:
        owner: The command that writes the file.
        detections: The path of the table's JSON file.
        table: The detections.
    """
    path = detections.with_suffix(EMBEDS_SUFFIX)
    if table.embeds is None:
        owner.remove(path)
        return
    with owner.writing(path) as partial, partial.open("wb") as file:
        np.save(file, table.embeds)


def find_embeds(files: Sequence[LabelFile]) -> list[Source | None]:
    """Return the embeddings file beside each of the detection ``files``, or None if it has none."""
    members: dict[Path, dict[str | None, Source]] = defaultdict(dict)
    for archive in {file.source.path for file in files if file.source.member}:
        members[archive] = {source.member: source for source in list_sources(archive)}

    def beside(source: Source) -> Source | None:
        if source.member:
            return members[source.path].get(source.member.rpartition(".")[0] + EMBEDS_SUFFIX)
        path = source.path.with_suffix(EMBEDS_SUFFIX)
        return Source.of(path) if path.is_file() else None

    return [beside(file.source) for file in files]


def read_with_embeds(file: LabelFile, embeds: Source | None) -> TextTable:
    """Read the detections in ``file``, with the ``embeds`` that :func:`find_embeds` found."""
    table = file.read()
    if embeds is None:
        return table
    with located(embeds):
        return table.with_embeds(_read_array(embeds.read()))


def _read_array(data: bytes) -> np.ndarray:
    """Parse a ``.npy`` file. Unlike ``np.load``, this never allocates what the header claims."""
    stream = io.BytesIO(data)
    try:
        is_first_version = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, by_column, dtype = read_header(stream)
        if dtype.kind not in "fiu":
            raise ValueError(f"it holds {dtype}")
        values = np.frombuffer(data, dtype, math.prod(shape), stream.tell())
        return values.reshape(shape, order="F" if by_column else "C")
    except Exception as error:  # NumPy parses the header as Python, which fails in many ways
        raise InputError(f"is not an array of numbers as np.save writes it ({error})") from None
