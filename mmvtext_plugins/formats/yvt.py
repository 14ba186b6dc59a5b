"""Reading YouTube Video Text (YVT): VATIC's format, with one row per box and frames from 0."""

from __future__ import annotations

import re

import numpy as np

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.geometry import upright_quads
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.formats.fields import TrackIds, frame_index

_ROW = (
    r"(\d+)((?:[ \t]+-?\d+(?:\.\d+)?){4})[ \t]+(\d+)[ \t]+([01])[ \t]+[01][ \t]+([01])"
    r"(?:[ \t]+(?:\"(.*?)\"(?:[ \t]+\".*)?|(.*)))?"
)
SIGNATURE = re.compile(r"\W*" + _ROW)


def read(text: str, ids: TrackIds) -> TextTable:
    """Parse one video's ``text`` into a table. ``ids`` learns the file's track ids."""
    rows, labelled = [], [-1]
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip():
            continue
        with located(f"line {number}"):
            row = re.fullmatch(_ROW, line.strip())
            if row is None:
                raise InputError(
                    "expected track xmin ymin xmax ymax frame lost occluded generated label"
                )
            labelled.append(frame_index(row[3], first=0))
        if row[4] == "0":
            rows.append(row)
    return TextTable.of(
        upright_quads(np.array([row[2].split() for row in rows], float)),
        [int(row[3]) for row in rows],
        track=ids.column([row[1] for row in rows]),
        keyframe=[row[5] == "0" for row in rows],
        text=[row[7] if row[6] is None else row[6] for row in rows],
        labelled_frames=np.arange(max(labelled) + 1),
    )
