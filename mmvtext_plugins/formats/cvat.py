"""CVAT for video 1.1. A track's frames between two of its shapes are interpolated, as CVAT does."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.geometry import polygons_to_quads, upright_quads
from mmvtext_plugins.core.groups import runs
from mmvtext_plugins.core.interpolation import rows_between, track_steps
from mmvtext_plugins.core.table import NO_TRACK, TEXT_COLUMNS, TextTable
from mmvtext_plugins.core.text import category_of
from mmvtext_plugins.formats.fields import TrackIds, coordinate_rows, frame_index
from mmvtext_plugins.formats.xml_events import XMLReader, escape

_ALIASES = {"transcription": "text", "ocr": "text", "id_transcription": "track_text"}
_YES = ("1", "true")


class _Reader(XMLReader):
    def __init__(self) -> None:
        self.shapes: list[dict[str, Any]] = []
        self.track: dict[str, str] = {}
        self.frames = 0
        self.name: str | None = None
        self.characters: list[str] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.characters, self.name = [], attributes.get("name")
        if tag == "image":
            raise InputError(
                'this is "CVAT for images", which has no tracks; export "CVAT for video"'
            )
        if tag == "track":
            self.track = attributes
        elif tag in ("polygon", "box") and self.depth == 3:
            frame = frame_index(attributes.get("frame", ""), first=0)
            self.frame_number = frame
            label = self.track.get("label", "")
            try:
                shape = {"quad": _quad(tag, attributes), "order": int(attributes.get("z_order", 0))}
            except (KeyError, ValueError):
                raise InputError(f"a <{tag}> needs numbers for three or more corners") from None
            shape.update(
                frame=frame,
                id=self.track.get("id"),
                outside=attributes.get("outside", "0").lower() in _YES,
                keyframe=attributes.get("keyframe", "1").lower() in _YES,
                category=label if category_of(label) else None,
            )
            self.shapes.append(shape)

    def text(self, characters: str) -> None:
        self.characters.append(characters)

    def end(self, tag: str) -> None:
        value = "".join(self.characters)
        if tag == "size" and self.depth == 3 and value.strip():
            self.frames = frame_index(value, first=0)
        elif tag == "attribute" and self.name and self.shapes:
            name = _ALIASES.get(self.name.lower(), self.name.lower())
            if name == "score" and value:
                try:
                    self.shapes[-1][name] = float(value)
                except ValueError:
                    raise InputError(f"the score {value!r:.40} is not a number") from None
            elif name in TEXT_COLUMNS and (value or name == "text"):
                self.shapes[-1][name] = value


def _quad(tag: str, attributes: dict[str, str]) -> np.ndarray:
    if tag == "polygon":
        points = np.array(attributes["points"].replace(";", ",").split(","), float)
        if len(points) < 6:
            raise ValueError(tag)
        return points.reshape(4, 2) if len(points) == 8 else polygons_to_quads([points])[0]
    quad = upright_quads(
        np.array([attributes[key] for key in ("xtl", "ytl", "xbr", "ybr")], float)
    )[0]
    angle = np.radians(float(attributes.get("rotation", 0)))
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return (quad - quad.mean(0)) @ turn + quad.mean(0) if angle else quad


def read(text: str, ids: TrackIds) -> TextTable:
    reader = _Reader()
    reader.parse(text, with_text=True)
    shapes = sorted(reader.shapes, key=lambda shape: (shape["frame"], shape["order"]))
    columns: dict[str, Any] = defaultdict(
        list,
        {
            key: [shape.get(key) for shape in shapes]
            for key in {key for shape in shapes for key in shape}
        },
    )
    table = TextTable.of(
        columns["quad"],
        columns["frame"],
        track=ids.column(columns["id"]),
        score=[shape.get("score", np.nan) for shape in shapes],
        keyframe=columns["keyframe"],
        **{column: columns[column] for column in TEXT_COLUMNS if column in columns},
    )
    shown = ~np.array(columns["outside"], bool)
    before, after = track_steps(table)
    between = rows_between(table, before[shown[before]], after[shown[before]])
    table = TextTable.concatenate([table[shown], between])
    return table.replace(
        labelled_frames=np.arange(max(reader.frames, table.frame.max(initial=-1) + 1))
    )


def write(table: TextTable, only_keyframes: bool = False) -> bytes:
    """With ``only_keyframes`` the boxes between are left for CVAT to interpolate."""
    frames = int(table.labelled_frames.max(initial=-1)) + 1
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
        f"<meta><task><name>{escape(table.name)}</name><size>{frames}</size><mode>interpolation</mode>",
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
        at = [-2, *table.frame[rows].tolist(), -2]
        lines.append(f'<track id="{track[rows[0]]}" label="text">')
        for row, previous, frame, following in zip(rows, at, at[1:], at[2:]):
            ends = not frame <= following <= frame + 1
            keyframe = bool(table.keyframe[row]) or ends or frame > previous + 1
            if keyframe or not only_keyframes:
                lines.append(shape(row, frame, False, keyframe))
            if ends and frame + 1 < frames:
                lines.append(shape(row, frame + 1, True, True))
        lines.append("</track>")
    return "\n".join([*lines, "</annotations>\n"]).encode()
