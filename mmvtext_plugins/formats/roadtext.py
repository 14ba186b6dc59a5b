"""Reading RoadText: the challenge's nested JSON, and the Scalabel format of its first release."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Dict, List, Optional, Tuple, Union

import msgspec
import numpy as np

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.formats.fields import TrackIds, frame_index
from mmvtext_plugins.formats.frames_json import parse_json
from mmvtext_plugins.formats.polygons import quads_of

_SCALABEL_DATASET = re.compile(r'\W*"(?:frames"\s*:\s*\[|config"\s*:)')
SIGNATURE = re.compile(
    r'\W*"[^"]*"\s*:\s*\{\s*"\d+"\s*:\s*\{|\W*\[\s*\{.*"(?:videoName|labels)"|'
    + _SCALABEL_DATASET.pattern,
    re.DOTALL,
)


class _Corners(msgspec.Struct, gc=False):
    x1: float
    y1: float
    x2: float
    y2: float


class _Polygon(msgspec.Struct, gc=False):
    vertices: List[Tuple[float, float]]


class _Label(msgspec.Struct, gc=False):
    box2d: Optional[_Corners] = None
    poly2d: Optional[List[_Polygon]] = None
    id: Union[int, str, None] = None
    category: Optional[str] = None
    ocr: Optional[str] = None
    score: Optional[float] = None

    @property
    def outline(self) -> list[float]:
        """The box or polygon, as ``x1, y1, x2, ...``."""
        if self.box2d:
            at = self.box2d
            return [at.x1, at.y1, at.x2, at.y1, at.x2, at.y2, at.x1, at.y2]
        return [value for part in self.poly2d or () for point in part.vertices for value in point]


class _Frame(msgspec.Struct):
    labels: Optional[List[_Label]] = None


class _ScalabelFrame(_Frame, kw_only=True):
    videoName: str
    frameIndex: Optional[int] = None
    index: Optional[int] = None  # its name in early exports


class _ScalabelDataset(msgspec.Struct):
    frames: List[_ScalabelFrame]


_DECODER = msgspec.json.Decoder(
    Union[Dict[str, Dict[str, _Frame]], List[_ScalabelFrame]], strict=False
)
_DATASET_DECODER = msgspec.json.Decoder(_ScalabelDataset, strict=False)


def read(text: str) -> list[TextTable]:
    """Parse RoadText's or Scalabel's JSON ``text``, and return one table for each video."""
    if _SCALABEL_DATASET.match(text):
        videos = parse_json(text, _DATASET_DECODER, "Scalabel's JSON for video").frames
    else:
        videos = parse_json(text, _DECODER, "RoadText's or Scalabel's JSON for video")
    first = 1
    if isinstance(videos, list):
        videos, first = _by_video(videos), 0
    tables = []
    for name, frames in videos.items():
        with located(f"video {name}"):
            tables.append(_to_table(frames, first).replace(name=name))
    return tables


def _by_video(frames: list[_ScalabelFrame]) -> dict[str, dict[str, _Frame]]:
    videos: dict[str, dict[str, _Frame]] = defaultdict(dict)
    for number, frame in enumerate(frames, 1):
        index = frame.index if frame.frameIndex is None else frame.frameIndex
        if index is None:
            raise InputError(f'entry {number}: has no "frameIndex"')
        name = re.sub(r"^.*/|\.\w{3}$", "", frame.videoName)
        if videos[name].setdefault(str(index), frame) is not frame:
            raise InputError(f"entry {number}: video {name} lists its frame {index} twice")
    return videos


def _to_table(frames: dict[str, _Frame], first: int) -> TextTable:
    labelled = [frame_index(number, first) for number in frames]
    rows = [
        (index, label)
        for index, frame in zip(labelled, frames.values())
        for label in frame.labels or ()
        if label.box2d or label.poly2d
    ]
    indices, labels = [index for index, _ in rows], [label for _, label in rows]
    return TextTable.of(
        quads_of([label.outline for label in labels], indices),
        indices,
        track=TrackIds().column([label.id for label in labels]),
        score=[np.nan if label.score is None else label.score for label in labels],
        # Only English is transcribed. Other legible boxes have no text, not an empty one.
        text=[label.ocr or None for label in labels],
        category=[label.category for label in labels],
        labelled_frames=labelled,
    )
