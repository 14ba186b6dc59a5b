"""The "CVAT for video 1.1" format: reading exported jobs, tasks and projects, and writing tasks."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.geometry import upright_quads
from mmvtext_plugins.core.groups import runs
from mmvtext_plugins.core.interpolation import consecutive_rows, interpolate_between
from mmvtext_plugins.core.keyframes import with_keyframes_for_cvat
from mmvtext_plugins.core.limits import MAX_FRAME_NUMBER
from mmvtext_plugins.core.table import NO_TRACK, TEXT_COLUMNS, TextTable
from mmvtext_plugins.core.text import category_of
from mmvtext_plugins.formats.fields import TrackIds, coordinate_rows, frame_index
from mmvtext_plugins.formats.polygons import quads_of
from mmvtext_plugins.formats.xml_events import XMLReader, escape

IS_PROJECT = re.compile(r"<meta>\s*<project>")

_ALIASES = {"transcription": "text", "ocr": "text", "id_transcription": "track_text"}
_TEXT_LABEL = re.compile(
    r"(?<![a-z])(?:text(?:line|box)?|word|subtitle|ocr)s?(?![a-z])|文字|文本|字幕|^$", re.IGNORECASE
)
_TRUE_VALUES = ("1", "true")
_WITH_AREA = ("polygon", "box", "ellipse", "mask")
_WITHOUT_AREA = ("polyline", "points", "cuboid", "skeleton")


class Task(NamedTuple):
    """One video of an export.

    Attributes:
        table: Its boxes.
        names: The video's file name, the task's name and its id, where the export gives them.
        left_out: How many tracks were not read, for each reason.
    """

    table: TextTable
    names: list[str]
    left_out: Counter[str]


@dataclass
class _Track:
    id: str | None
    label: str
    task_id: str | None
    shapes: list[dict[str, Any]] = field(default_factory=list)
    unread_shape: str = ""


class _Reader(XMLReader):
    """Collects an export's tasks, tracks and text labels from its XML events."""

    def __init__(self) -> None:
        self.tasks: list[dict[str, str]] = []
        self.tracks: list[_Track] = []
        self.text_labels: set[str] = set()
        self.path: list[str] = []
        self.label = self.attribute = ""
        self.characters: list[str] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.path.append(tag)
        self.characters, self.attribute = [], attributes.get("name", "")
        place = self.path[1:]
        if place == ["image"]:
            raise InputError(
                'this is "CVAT for images", which has no tracks; export "CVAT for video"'
            )
        if place in (["meta", "task"], ["meta", "job"], ["meta", "project", "tasks", "task"]):
            self.tasks.append({})
        elif place == ["track"]:
            self._note_label(attributes.get("label", ""))
            self.tracks.append(_Track(attributes.get("id"), self.label, attributes.get("task_id")))
        elif place == ["track", tag] and tag in _WITHOUT_AREA:
            self.tracks[-1].unread_shape = tag
        elif place == ["track", tag] and tag in _WITH_AREA:
            self.frame_number = frame_index(attributes.get("frame", ""), first=0)
            self.tracks[-1].shapes.append(_shape(tag, attributes, self.frame_number))

    def text(self, characters: str) -> None:
        self.characters.append(characters)

    def end(self, tag: str) -> None:
        value, tag, place = "".join(self.characters), self.path.pop(), self.path[1:]
        if place[:1] == ["track"]:
            if tag == "attribute" and len(place) == 2 and place[1] in _WITH_AREA:
                self._set_attribute(_column(self.attribute), value)
        elif tag == "name" and place[-1:] == ["label"]:
            self._note_label(value)
        elif tag == "name" and place[-1:] == ["attribute"] and _column(value) == "text":
            self.text_labels.add(self.label)
        elif self.tasks and place[-1:] in (["task"], ["job"], ["meta"]):
            self.tasks[-1][tag] = value.strip()

    def _note_label(self, label: str) -> None:
        self.label = label
        if _TEXT_LABEL.search(label) or category_of(label):
            self.text_labels.add(label)

    def _set_attribute(self, column: str, value: str) -> None:
        shape = self.tracks[-1].shapes[-1]
        if column == "text":
            self.text_labels.add(self.label)
        if column == "score" and value:
            try:
                shape[column] = float(value)
            except ValueError:
                raise InputError(f"the score {value!r:.40} is not a number") from None
        elif column in TEXT_COLUMNS and (value or column == "text"):
            shape[column] = value


def _column(attribute: str) -> str:
    name = attribute.strip().lower()
    return _ALIASES.get(name, name)


def _shape(tag: str, attributes: dict[str, str], frame: int) -> dict[str, Any]:
    try:
        points, order = _outline(tag, attributes), int(attributes.get("z_order", 0))
    except (KeyError, ValueError):
        raise InputError(f"a <{tag}> needs numbers for three or more corners") from None
    return {
        "points": points,
        "order": order,
        "frame": frame,
        "outside": attributes.get("outside", "0").lower() in _TRUE_VALUES,
        "keyframe": attributes.get("keyframe", "1").lower() in _TRUE_VALUES,
    }


def _outline(tag: str, attributes: dict[str, str]) -> np.ndarray:
    """Return a polygon's points, or the rectangle around any other shape, as a flat array."""

    def pair(x: str, y: str) -> np.ndarray:
        return np.array([attributes[x], attributes[y]], float)

    if tag == "polygon":
        points = np.array(attributes["points"].replace(";", ",").split(","), float)
        if len(points) < 6 or len(points) % 2:
            raise ValueError(tag)
        return points
    if tag == "ellipse":
        bounds = pair("cx", "cy") - pair("rx", "ry"), pair("cx", "cy") + pair("rx", "ry")
    elif tag == "mask":
        bounds = pair("left", "top"), pair("left", "top") + pair("width", "height")
    else:
        bounds = pair("xtl", "ytl"), pair("xbr", "ybr")
    quad = upright_quads(np.concatenate(bounds))[0]
    angle = np.radians(float(attributes.get("rotation", 0)))
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return np.ravel((quad - quad.mean(0)) @ turn + quad.mean(0) if angle else quad)


def read(text: str) -> list[Task]:
    """Parse a CVAT export. The frames between two shapes of a track are interpolated.

    A label is for text if its name says so or if it has a ``text`` attribute. If the export has
    such a label, the tracks with other labels are left out.

    Args:
        text: The XML.

    Returns:
        The export's tasks.
    """
    reader = _Reader()
    reader.parse(text, with_text=True)
    metas = reader.tasks or [{}]
    tracks_of: list[list[_Track]] = [[] for _ in metas]
    place_of = {meta.get("id"): place for place, meta in enumerate(metas)}
    for track in reader.tracks:
        if len(metas) > 1 and track.task_id not in place_of:
            raise InputError(f"track {track.id}: its task_id is none of the project's tasks")
        tracks_of[place_of.get(track.task_id, 0)].append(track)
    frames_of = list(map(_task_frames, metas))
    if sum(map(len, frames_of)) > MAX_FRAME_NUMBER:
        raise InputError(f"its tasks are past the limit of {MAX_FRAME_NUMBER:,} frames")
    offsets = _frame_offsets(metas, frames_of, tracks_of)
    tasks = []
    for meta, frames, tracks, offset in zip(metas, frames_of, tracks_of, offsets):
        shapes: list[dict[str, Any]] = []
        left_out: Counter[str] = Counter()
        for track in tracks:
            if reader.text_labels and track.label not in reader.text_labels:
                left_out[f"labelled {track.label!r:.40}"] += 1
                continue
            if track.unread_shape:
                left_out[f"drawn as {track.unread_shape}"] += 1
            category = track.label if category_of(track.label) else None
            shapes += [
                {"category": category, **shape, "id": track.id, "frame": shape["frame"] - offset}
                for shape in track.shapes
            ]
        names = [meta[key] for key in ("source", "name", "id") if meta.get(key)]
        tasks.append(Task(_to_table(shapes, frames), names, left_out))
    return tasks


def _task_frames(meta: dict[str, str]) -> range:
    """Return the frames of the video that a task or job shows."""

    def number(tag: str, written: str | None) -> int:
        with located(f"<{tag}>"):
            return frame_index(written or "0", first=0)

    start, stop, size = (
        number(tag, meta.get(tag)) for tag in ("start_frame", "stop_frame", "size")
    )
    step = number("frame_filter", meta.get("frame_filter", "").rpartition("=")[2]) or 1
    if not stop and not size:
        return range(start, start, step)
    return range(start, stop + 1 if stop else MAX_FRAME_NUMBER, step)[: size or None]


def _frame_offsets(
    metas: list[dict[str, str]], frames_of: list[range], tracks_of: list[list[_Track]]
) -> list[int]:
    """Return the offset that a project's export adds to each task's frame numbers.

    CVAT continues the count from the subset's previous task. Other tools that write projects do
    not.
    """
    offsets = []
    used: Counter[str | None] = Counter()
    for meta, frames, tracks in zip(metas, frames_of, tracks_of):
        offset = used[meta.get("subset")]
        if any(shape["frame"] < offset for track in tracks for shape in track.shapes):
            return [0] * len(metas)
        offsets.append(offset)
        used[meta.get("subset")] += frames.start + frames.step * len(frames)
    return offsets


def _to_table(shapes: list[dict[str, Any]], frames: range) -> TextTable:
    shapes = sorted(shapes, key=lambda shape: (shape["frame"], shape["order"]))
    columns: dict[str, Any] = defaultdict(
        list,
        {
            key: [shape.get(key) for shape in shapes]
            for key in {key for shape in shapes for key in shape}
        },
    )
    table = TextTable.of(
        quads_of(columns["points"], columns["frame"]),
        columns["frame"],
        track=TrackIds().column(columns["id"]),
        score=[shape.get("score", np.nan) for shape in shapes],
        keyframe=columns["keyframe"],
        **{column: columns[column] for column in TEXT_COLUMNS if column in columns},
    )
    shown = ~np.array(columns["outside"], bool)
    before, after = consecutive_rows(table)
    between = interpolate_between(table, before[shown[before]], after[shown[before]])
    between = between[(between.frame - frames.start) % frames.step == 0]
    table = TextTable.concatenate([table[shown], between])
    stop = max(frames.stop, table.frame.max(initial=-1) + 1)
    labelled = np.union1d(np.arange(frames.start, stop, frames.step), table.frame)
    return table.replace(labelled_frames=labelled)


def _frames_to_show(labelled: np.ndarray) -> range:
    """Return the labelled frames if they are evenly spaced, or else all frames up to the last."""
    steps = np.unique(np.diff(labelled))
    if len(steps) > 1 or not len(labelled):
        return range(labelled.max(initial=-1) + 1)
    return range(labelled[0], labelled[-1] + 1, steps.max(initial=1))


def write(table: TextTable, only_keyframes: bool = False) -> bytes:
    """Write one video as a file that can be uploaded to a CVAT task.

    Args:
        table: The video's boxes.
        only_keyframes: Leave out the boxes between keyframes, for CVAT to interpolate.

    Returns:
        The file's bytes.
    """
    table, frames = with_keyframes_for_cvat(table), _frames_to_show(table.labelled_frames)
    written = {column: getattr(table, column).map(escape).tolist(None) for column in TEXT_COLUMNS}
    written["score"] = [None if np.isnan(score) else repr(score) for score in table.score.tolist()]
    written = {
        name: values
        for name, values in written.items()
        if any(value is not None for value in values)
    }
    declared = "".join(
        f"<attribute><name>{name}</name><mutable>True</mutable><input_type>text</input_type>"
        "<default_value></default_value><values></values></attribute>"
        for name in written
    )
    lines = [
        '<?xml version="1.0" encoding="utf-8"?>',
        "<annotations><version>1.1</version>",
        f"<meta><task><name>{escape(table.name)}</name><size>{len(frames)}</size>",
        f"<mode>interpolation</mode><start_frame>{frames.start}</start_frame>",
        f"<stop_frame>{max(frames.stop - 1, 0)}</stop_frame>",
        f"<frame_filter>{f'step={frames.step}' * (frames.step > 1)}</frame_filter>",
        f"<labels><label><name>text</name><attributes>{declared}</attributes></label></labels>",
        "</task></meta>",
    ]
    points = coordinate_rows(table)
    depth = np.arange(len(table)) - np.searchsorted(table.frame, table.frame)

    def shape(row: int, frame: int, outside: bool, keyframe: bool) -> str:
        values = (
            f'<attribute name="{name}">{column[row]}</attribute>'
            for name, column in written.items()
            if column[row] is not None
        )
        corners = "{},{};{},{};{},{};{},{}".format(*points[row])
        flags = f'outside="{outside:d}" occluded="0" keyframe="{keyframe:d}" z_order="{depth[row]}"'
        return f'  <polygon frame="{frame}" points="{corners}" {flags}>{"".join(values)}</polygon>'

    spare = table.track.max(initial=0) + 1 + np.arange(len(table))
    track = np.where(table.track == NO_TRACK, spare, table.track)
    order = np.argsort(track, kind="stable")
    for part in runs(track[order]):
        rows = order[part].tolist()
        at = [-1 - frames.step, *table.frame[rows].tolist(), -1]
        lines.append(f'<track id="{track[rows[0]]}" label="text">')
        for row, previous, frame, following in zip(rows, at, at[1:], at[2:]):
            ends = not frame <= following <= frame + frames.step
            keyframe = bool(table.keyframe[row]) or ends or frame > previous + frames.step
            if keyframe or not only_keyframes:
                lines.append(shape(row, frame, False, keyframe))
            if ends and frame + frames.step in frames:
                lines.append(shape(row, frame + frames.step, True, True))
        lines.append("</track>")
    return "\n".join([*lines, "</annotations>\n"]).encode()
