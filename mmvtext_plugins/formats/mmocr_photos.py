"""MMOCR's annotation file for detection or spotting: many photographs in one JSON file."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import PureWindowsPath
from typing import List, Optional

import msgspec
import numpy as np

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.geometry import polygons_to_quads, upright_quads
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.formats.fields import check_box_count
from mmvtext_plugins.formats.frames_json import parse_json

SIGNATURE = re.compile(r'\W*"(?:metainfo|data_list)"')


class _Instance(msgspec.Struct):
    polygon: List[float] = []
    bbox: List[float] = []
    text: Optional[str] = None
    ignore: bool = False


class _Photo(msgspec.Struct):
    img_path: str
    instances: List[_Instance] = []


class _Annotations(msgspec.Struct):
    data_list: List[_Photo]


_DECODER = msgspec.json.Decoder(_Annotations, strict=False)


def read(text: str) -> list[tuple[str, TextTable]]:
    """Parse an MMOCR annotation file.

    Args:
        text: The JSON.

    Returns:
        Each photograph's path as the file gives it, and its boxes as a video of one frame. The list
        is empty for a recognition file, whose instances have text but no boxes.
    """
    photos = parse_json(text, _DECODER, "an annotation file of MMOCR").data_list
    instances = [instance for photo in photos for instance in photo.instances]
    if instances and not any(instance.polygon or instance.bbox for instance in instances):
        return []
    paths = [PureWindowsPath(photo.img_path) for photo in photos]
    uses = Counter(path.stem.casefold() for path in paths)
    found = []
    for photo, path in zip(photos, paths):
        folders = path.parent.parts[bool(path.anchor) :] if uses[path.stem.casefold()] > 1 else ()
        with located(photo.img_path):
            found.append((path.as_posix(), _table(photo, "_".join([*folders, path.stem]))))
    return found


def _table(photo: _Photo, name: str) -> TextTable:
    check_box_count(len(photo.instances))
    return TextTable.of(
        polygons_to_quads(map(_outline, photo.instances)),
        track=np.arange(len(photo.instances)) + 1,
        text=["###" if instance.ignore else instance.text for instance in photo.instances],
        labelled_frames=[0],
        name=name,
    )


def _outline(instance: _Instance) -> np.ndarray:
    if not instance.polygon and len(instance.bbox) == 4:
        return upright_quads(np.array(instance.bbox))
    if len(instance.polygon) < 6 or len(instance.polygon) % 2:
        raise InputError("a polygon needs the x and y of three or more corners")
    return np.array(instance.polygon)
