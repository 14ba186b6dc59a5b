"""The XML of ICDAR 2013 and 2015 Text in Videos and of DSText, with its list of track texts."""

from __future__ import annotations

import re
from array import array
from xml.parsers import expat

import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.groups import first_of_each
from mmvtext_plugins.core.limits import MAX_XML_DEPTH
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.formats.fields import TrackIds, check_box_count, frame_index, whole_pixels
from mmvtext_plugins.formats.sources import decode

_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")
# Real lists leave quotes inside a text unescaped, so they are not CSV.
_TRACK_LINE = re.compile(r'"?([^",;\t]+)"?\s*[,;\t]\s*(?:"(.*)"|(.*))')
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_ESCAPES = str.maketrans({char: f"&#{ord(char)};" for char in '&<>"\t\n\r'})
_TEXT_ATTRIBUTES = ("id", "transcription", "category", "language", "quality")


class _Reader:
    def __init__(self) -> None:
        self.depth = 0
        self.labelled: list[int] = []
        self.boxes_in_frame = 0
        self.frame = array("q")
        self.points = array("d")
        self.attributes: dict[str, list[str | None]] = {name: [] for name in _TEXT_ATTRIBUTES}
        self.shared: dict[str | None, str | None] = {}

    def start(self, tag: str, written: dict[str, str]) -> None:
        self.depth += 1
        if self.depth > MAX_XML_DEPTH:
            raise InputError(f"elements are nested past the limit of {MAX_XML_DEPTH}")
        tag = tag.lower()
        if self.depth == 1:
            if tag != "frames":
                raise InputError(f"the root element is <{tag:.40}>, not ICDAR's <Frames>")
        elif tag == "point":
            try:
                self.points.append(float(written["x" if "x" in written else "X"]))
                self.points.append(float(written["y" if "y" in written else "Y"]))
            except (KeyError, ValueError):
                raise InputError("a <Point> needs numbers for x and y") from None
        elif tag == "object":
            self._start_object({name.lower(): value for name, value in written.items()})
        elif tag == "frame":
            number = {name.lower(): value for name, value in written.items()}.get("id", "")
            self.labelled.append(frame_index(number))
            self.boxes_in_frame = 0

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
        self.depth -= 1
        if self.depth < 3 and len(self.points) != 8 * len(self.frame):
            raise InputError("an <object> needs exactly four <Point> elements")


def _refuse_entities(*declaration: object) -> None:
    raise InputError("XML entities and document type definitions are not accepted")


def read(data: bytes, encoding: str | None, ids: TrackIds) -> TextTable:
    declared = _DECLARED_ENCODING.match(data)
    text = decode(data, encoding or (declared[1].decode() if declared else None))
    reader = _Reader()
    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    parser.StartDoctypeDeclHandler = _refuse_entities
    body = text.lstrip()
    skipped_lines = text.count("\n", 0, len(text) - len(body))
    try:
        parser.Parse(body, True)
    except (InputError, expat.ExpatError) as error:
        place = f"line {parser.CurrentLineNumber + skipped_lines}"
        if reader.labelled:
            place += f", frame {reader.labelled[-1] + 1}"
        if isinstance(error, InputError):
            raise InputError(f"{place}: {error}") from None
        raise InputError(f"{place}: not valid XML ({expat.ErrorString(error.code)})") from None
    boxes_in_frame = np.unique(reader.frame, return_counts=True)[1]
    check_box_count(boxes_in_frame.max(initial=0))  # a frame may be opened more than once
    return TextTable.of(
        reader.points,
        reader.frame,
        track=ids.column(reader.attributes["id"]),
        text=reader.attributes["transcription"],
        category=reader.attributes["category"],
        language=reader.attributes["language"],
        quality=reader.attributes["quality"],
        labelled_frames=reader.labelled,
    )


def read_track_texts(text: str, ids: TrackIds) -> dict[int, str]:
    """Lines such as ``"85001","Rectorat"``."""
    texts = {}
    for number, line in enumerate(re.split("\r\n?|\n", text), 1):
        if not line.strip(" \t,;"):
            continue
        match = _TRACK_LINE.fullmatch(line.strip())
        if match is None:
            raise InputError(f'line {number}: expected an id and a text, such as "7","Exit"')
        texts[ids[match[1]]] = match[3] if match[2] is None else match[2]
    return texts


def write(table: TextTable) -> bytes:
    """Only what the competition server's schema allows: ids, texts and integer points."""
    texts = table.text.map(lambda text: _NOT_IN_XML.sub("", text).translate(_ESCAPES))
    lines = ['<?xml version="1.0" encoding="utf-8"?>', "<Frames>"]
    points = '<Point x="%d" y="%d"/>' * 4
    for frame, rows in table.frame_slices():
        part = table[rows]
        lines.append(f'  <frame ID="{frame + 1}">')
        for track, text, xy in zip(part.track, texts[rows].tolist(None), whole_pixels(part)):
            reading = "" if text is None else f' Transcription="{text}"'
            lines.append(f'    <object ID="{track}"{reading}>{points % tuple(xy)}</object>')
        lines.append("  </frame>")
    return "\n".join([*lines, "</Frames>\n"]).encode()


def write_track_texts(table: TextTable) -> bytes:
    listed = table[first_of_each(table.track) & table.track_text.present]
    texts = listed.track_text.map(lambda text: " ".join(text.splitlines()))
    return "".join(f'"{track}","{text}"\n' for track, text in zip(listed.track, texts)).encode()
