"""The format of ICDAR Text in Videos, DSText and LSVTD: XML, and a list of track transcriptions."""

from __future__ import annotations

import re
from array import array
from typing import Mapping

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.groups import first_of_each
from mmvtext_plugins.core.limits import MAX_TEXT_LENGTH
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.formats.fields import TrackIds, check_box_count, coordinate_rows, frame_index
from mmvtext_plugins.formats.polygons import quads_of_flat
from mmvtext_plugins.formats.xml_events import XMLReader, escape

# The attribute that holds each column.
SUBMISSION = {"text": "Transcription"}
ICDAR = {**SUBMISSION, "language": "Language", "quality": "Quality"}
DSTEXT = {**SUBMISSION, "category": "category", "language": "language"}

# Real lists leave quotes inside a text unescaped, so they are not CSV.
_TRACK_LINE = re.compile(r'("?)([^",;\t]+)"?\s*[,;\t]\s*(?:"(.*?)"(?:[,;\t](?:"")?)*|(.*))')
_HEADER = re.compile(r"[a-z _]*id", re.IGNORECASE)
_ATTRIBUTES = ("id", "transcription", "category", "language", "quality")


class _Reader(XMLReader):
    """Collects the objects and their points from the XML events, as columns."""

    def __init__(self) -> None:
        self.labelled: list[int] = []
        self.boxes_in_frame = 0
        self.frame, self.points = array("q"), array("d")
        self.numbers_in_object, self.numbers_closed = array("q"), 0
        self.attributes: dict[str, list[str | None]] = {name: [] for name in _ATTRIBUTES}
        self.shared: dict[str | None, str | None] = {}

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if self.depth == 1:
            if tag != "frames":
                raise InputError(
                    f"the root element is <{tag:.40}>, not ICDAR's <Frames> or CVAT's <annotations>"
                )
        elif tag == "point":
            try:
                self.points.append(float(attributes["x" if "x" in attributes else "X"]))
                self.points.append(float(attributes["y" if "y" in attributes else "Y"]))
            except (KeyError, ValueError):
                raise InputError("a <Point> needs numbers for x and y") from None
        elif tag in ("object", "frame"):
            written = {name.lower(): value for name, value in attributes.items()}
            if tag == "object":
                self._start_object(written)
            else:
                self.labelled.append(frame_index(written.get("id", "")))
                self.frame_number, self.boxes_in_frame = self.labelled[-1] + 1, 0

    def _start_object(self, written: dict[str, str]) -> None:
        if not self.labelled:
            raise InputError("an <object> is outside any <frame>")
        self.boxes_in_frame += 1
        check_box_count(self.boxes_in_frame)
        self.frame.append(self.labelled[-1])
        for name, column in self.attributes.items():
            value = written.get(name)
            column.append(self.shared.setdefault(value, value))

    def end(self, tag: str) -> None:
        if self.depth >= 3:
            return
        numbers = len(self.points) - self.numbers_closed
        open_objects = len(self.frame) - len(self.numbers_in_object)
        if open_objects or numbers:
            if open_objects != 1 or numbers < 6:
                raise InputError(
                    "an <object> needs its own <Point> elements: four, or a polygon's three or more"
                )
            self.numbers_in_object.append(numbers)
            self.numbers_closed += numbers


def read(text: str, ids: TrackIds) -> TextTable:
    """Parse one video's XML ``text`` into a table. ``ids`` learns the file's track ids."""
    reader = _Reader()
    reader.parse(text)
    return TextTable.of(
        quads_of_flat(reader.points, reader.numbers_in_object, reader.frame),
        reader.frame,
        track=ids.column(reader.attributes["id"]),
        text=reader.attributes["transcription"],
        category=reader.attributes["category"],
        language=reader.attributes["language"],
        quality=reader.attributes["quality"],
        labelled_frames=reader.labelled,
    )


def read_track_texts(text: str, ids: TrackIds) -> dict[int, str]:
    """Parse a list of track transcriptions, whose lines are such as ``"85001","Rectorat"``.

    Args:
        text: The list.
        ids: The track ids that :func:`read` met in the XML.

    Returns:
        The transcription of each track id.
    """
    texts = {}
    for number, line in enumerate(re.split("\r\n?|\n", text), 1):
        if not line.strip(' \t,;"'):
            continue
        match = _TRACK_LINE.fullmatch(line.strip()) if len(line) < 2 * MAX_TEXT_LENGTH else None
        if match is None:
            raise InputError(f'line {number}: expected an id and a text, such as "7","Exit"')
        id_is_quoted, written, quoted, bare = match.groups()
        if ids.knows(written):
            if quoted and not id_is_quoted:  # saved by a spreadsheet, which does escape them
                quoted = quoted.replace('""', '"')
            texts[ids[written]] = bare.rstrip(",;\t") if quoted is None else quoted
        elif not _HEADER.fullmatch(written.strip()):
            raise InputError(
                f"line {number}: the id {written!r:.40} is neither a whole number nor in the XML"
            )
    return texts


def write(table: TextTable, attribute_of: Mapping[str, str] = ICDAR) -> bytes:
    """Write one video as ICDAR's XML.

    Args:
        table: The video's boxes.
        attribute_of: The XML attribute for each column that is to be written.

    Returns:
        The file's bytes.
    """
    attributes = [
        getattr(table, column).map(lambda value, name=name: f' {name}="{escape(value)}"')
        for column, name in attribute_of.items()
    ]
    points = '<Point x="{}" y="{}"/>' * 4
    objects = [
        f'    <object ID="{track}"{"".join(tags)}>{points.format(*xy)}</object>'
        for track, xy, *tags in zip(table.track.tolist(), coordinate_rows(table), *attributes)
    ]
    lines = ['<?xml version="1.0" encoding="utf-8"?>', "<Frames>"]
    for frame, rows in table.frame_slices():
        lines += [f'  <frame ID="{frame + 1}">', *objects[rows], "  </frame>"]
    return "\n".join([*lines, "</Frames>\n"]).encode()


def write_track_texts(table: TextTable) -> bytes:
    """Return the list of track transcriptions that goes beside the XML of ``table``."""
    listed = table[table.track_text.present]
    listed = listed[first_of_each(listed.track)]
    texts = listed.track_text.map(lambda text: " ".join(text.splitlines()))
    return "".join(f'"{track}","{text}"\n' for track, text in zip(listed.track, texts)).encode()
