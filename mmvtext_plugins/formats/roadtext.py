"""RoadText: the challenge's nested JSON, and the first release's Scalabel list."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Dict, List, Optional, Union

import msgspec
import numpy as np

from mmvtext_plugins.core.errors import located
from mmvtext_plugins.core.geometry import upright_quads
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.formats.fields import TrackIds, frame_index
from mmvtext_plugins.formats.frames_json import parse_json

STARTS_LIKE = re.compile(
    r'\W*"[^"]*"\s*:\s*\{\s*"\d+"\s*:\s*\{|\W*\[\s*\{.*"(?:videoName|labels)"', re.DOTALL
)


class _Corners(msgspec.Struct, gc=False):
    x1: float
    y1: float
    x2: float
    y2: float


class _Label(msgspec.Struct, gc=False):
    box2d: Optional[_Corners] = None
    id: Union[int, str, None] = None
    category: Optional[str] = None
    ocr: Optional[str] = None


class _Frame(msgspec.Struct):
    labels: Optional[List[_Label]] = None


class _ScalabelFrame(_Frame, kw_only=True):
    videoName: str
    index: int


_DECODER = msgspec.json.Decoder(
    Union[Dict[str, Dict[str, _Frame]], List[_ScalabelFrame]], strict=False
)


def read(text: str) -> list[TextTable]:
    videos, first = parse_json(text, _DECODER, "RoadText's JSON"), 1
    if isinstance(videos, list):
        listed, videos, first = videos, defaultdict(dict), 0
        for frame in listed:
            videos[re.sub(r"^.*/|\.\w{3}$", "", frame.videoName)][str(frame.index)] = frame
    tables = []
    for name, frames in videos.items():
        with located(f"video {name}"):
            indices = [frame_index(number, first) for number in frames]
            rows = [
                (index, box, box.box2d)
                for index, frame in zip(indices, frames.values())
                for box in frame.labels or ()
                if box.box2d
            ]
            tables.append(
                TextTable.of(
                    upright_quads(np.array([(at.x1, at.y1, at.x2, at.y2) for _, _, at in rows])),
                    [index for index, _, _ in rows],
                    track=TrackIds().column([box.id for _, box, _ in rows]),
                    text=[box.ocr for _, box, _ in rows],
                    category=[box.category for _, box, _ in rows],
                    labelled_frames=indices,
                    name=name,
                )
            )
    return tables
