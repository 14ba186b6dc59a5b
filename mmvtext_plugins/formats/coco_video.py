"""The COCO-video format, as GoMatching and MMDetection read it. One file holds all the videos."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import PurePosixPath
from typing import Any, Iterable, List, Optional, Union

import msgspec
import numpy as np

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.geometry import upright_bounds, upright_quads
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.core.text import is_unreadable
from mmvtext_plugins.formats.fields import TrackIds, coordinate_rows, frame_index
from mmvtext_plugins.formats.frames_json import parse_json
from mmvtext_plugins.formats.polygons import quads_of

SIGNATURE = re.compile(r'\W*"(?:videos|images|annotations|categories|info|licenses)"\s*:')
_UNREADABLE = "###"  # the one mark that GoMatching knows


class _Video(msgspec.Struct, omit_defaults=True):
    id: int
    file_name: str = ""
    name: str = ""


class _Image(msgspec.Struct, gc=False):
    id: int
    video_id: int
    frame_id: int
    mot_frame_id: Optional[int] = None  # MMDetection's key for the video's own number, from 1


class _Annotation(msgspec.Struct, omit_defaults=True, gc=False):
    image_id: int
    instance_id: Union[int, str, None] = None
    poly: Optional[List[Union[float, List[float]]]] = None
    bbox: Optional[List[float]] = None
    transcription: Optional[str] = None
    text_category: Optional[str] = None
    iscrowd: int = 0
    # Our own keys, for what COCO has no place for.
    track_id: Optional[int] = None
    unreadable_mark: Optional[str] = None
    track_text: Optional[str] = None
    category: Optional[str] = None
    quality: Optional[str] = None
    score: Optional[float] = None


class _File(msgspec.Struct):
    videos: List[_Video]
    images: List[_Image]
    annotations: List[_Annotation] = []


_DECODER = msgspec.json.Decoder(_File, strict=False)


def read(text: str) -> list[TextTable]:
    """Parse the ``text`` of a COCO-video file, and return one table for each video."""
    file = parse_json(text, _DECODER, "COCO with videos")
    first = min((image.frame_id for image in file.images), default=1) != 0  # MMDetection's is 0
    place = {image.id: (image.video_id, _frame(image, int(first))) for image in file.images}
    frames, boxes = defaultdict(list), defaultdict(list)
    for video, frame in place.values():
        frames[video].append(frame)
    for number, box in enumerate(file.annotations, 1):
        if box.image_id not in place:
            raise InputError(f"annotation {number}: there is no image {box.image_id}")
        boxes[place[box.image_id][0]].append(box)
    tables = []
    for video in file.videos:
        path, own = PurePosixPath(video.file_name or video.name or str(video.id)), boxes[video.id]
        indices = [place[box.image_id][1] for box in own]
        with located(path):
            table = TextTable.of(
                quads_of(list(map(_outline, own)), indices),
                indices,
                track=TrackIds().column(
                    [box.instance_id if box.track_id is None else box.track_id for box in own]
                ),
                score=[np.nan if box.score is None else box.score for box in own],
                text=[box.unreadable_mark or box.transcription for box in own],
                track_text=[box.track_text for box in own],
                category=[box.category for box in own],
                language=[box.text_category for box in own],
                quality=[_quality(box) for box in own],
                labelled_frames=frames[video.id],
            )
        name = re.sub(r"\.(?:mp4|avi|mkv|mov)$", "", path.name)
        tables.append(table.replace(name=name, scenario=path.parent.name))
    return tables


def _frame(image: _Image, first: int) -> int:
    if image.mot_frame_id is None:
        return frame_index(str(image.frame_id), first)
    return frame_index(str(image.mot_frame_id))


def _outline(box: _Annotation) -> np.ndarray:
    try:
        if box.poly:
            return np.array(box.poly, float).ravel()
        x, y, width, height = box.bbox or []
    except ValueError:
        raise InputError(f"image {box.image_id}: an annotation needs a poly or a bbox") from None
    return upright_quads(np.array([x, y, x + width, y + height])).ravel()


def _quality(box: _Annotation) -> str | None:
    crowd = box.iscrowd and not is_unreadable(box.transcription or "")
    return box.quality or ("LOW" if crowd else None)


def write(videos: Iterable[tuple[TextTable, tuple[int, int]]]) -> bytes:
    """Write videos as one COCO-video file.

    Args:
        videos: Each video's table, with the width and height of its frames.

    Returns:
        The file's bytes.
    """
    listed: dict[str, list[Any]] = {"videos": [], "images": [], "annotations": []}
    images, annotations = listed["images"], listed["annotations"]
    for number, (table, (width, height)) in enumerate(videos, 1):
        folder, first = PurePosixPath(table.scenario, table.name), len(images) + 1
        listed["videos"].append({"id": number, "file_name": str(folder), "name": table.name})
        last = first + len(table.labelled_frames) - 1
        for image, frame in enumerate(table.labelled_frames.tolist(), first):
            neighbours = {
                "prev_image_id": image - 1 if image > first else -1,
                "next_image_id": image + 1 if image < last else -1,
            }
            images.append(
                {
                    "id": image,
                    "file_name": f"{folder}/{frame + 1}.jpg",
                    "width": width,
                    "height": height,
                    # MMDetection starts a tracker at 0, and ends a video at its length minus 1.
                    "frame_id": image - first,
                    "mot_frame_id": frame + 1,
                    "video_id": number,
                    **neighbours,
                }
            )
        bounds = upright_bounds(table.quad)
        bounds[:, 2:] -= bounds[:, :2]
        # Both tools take an id of 0 for none, and GoMatching needs one on every box.
        spare = table.track.max(initial=0) + 1 + table.track_index()
        instance = np.where(table.track > 0, table.track, spare)
        written = table.text.map(lambda text: _UNREADABLE if is_unreadable(text) else text)
        marks = table.text.map(
            lambda text: text if is_unreadable(text) and text != _UNREADABLE else None
        )
        columns = {
            "image_id": (first + np.searchsorted(table.labelled_frames, table.frame)).tolist(),
            "instance_id": instance.tolist(),
            "track_id": [None if track > 0 else track for track in table.track.tolist()],
            "bbox": bounds.round(2).tolist(),
            "area": bounds[:, 2:].prod(1).round(2).tolist(),
            "poly": [list(zip(xy[::2], xy[1::2])) for xy in coordinate_rows(table)],
            "transcription": written.tolist(None),
            "unreadable_mark": marks.tolist(None),
            "text_category": table.language.tolist(None),
            # GoMatching would drop a crowd box, and so learn unreadable text as background.
            "iscrowd": [0] * len(table),
            "score": [None if np.isnan(score) else score for score in table.score.tolist()],
            **{
                column: getattr(table, column).tolist(None)
                for column in ("track_text", "category", "quality")
            },
        }
        for values in zip(*columns.values()):
            box = {key: value for key, value in zip(columns, values) if value is not None}
            # Encoded at once: a dict for each box of a whole split would take gigabytes.
            annotations.append(
                msgspec.Raw(
                    msgspec.json.encode({"id": len(annotations) + 1, "category_id": 1, **box})
                )
            )
    return msgspec.json.encode({**listed, "categories": [{"id": 1, "name": "text"}]})
