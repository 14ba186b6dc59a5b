"""Reading and escaping XML, within the limits and with no entities."""

from __future__ import annotations

import re
from xml.parsers import expat

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.limits import MAX_XML_DEPTH
from mmvtext_plugins.formats.sources import decode

_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")
_COMMENT_OR_TAG = re.compile(r"<!--.*?-->|<([\w:-]+)", re.DOTALL)
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_ESCAPES = str.maketrans({char: f"&#{ord(char)};" for char in '&<>"\t\n\r'})


def decode_xml(data: bytes, encoding: str | None) -> str:
    declared = _DECLARED_ENCODING.match(data)
    return decode(data, encoding or (declared[1].decode() if declared else None))


def root_of(text: str) -> str:
    return next(filter(None, _COMMENT_OR_TAG.findall(text[:2000])), "").lower()


def escape(text: str) -> str:
    return _NOT_IN_XML.sub("", text).translate(_ESCAPES)


class XMLReader:
    """A format's reader fills in the three events. ``frame`` is for messages, and counts from 1."""

    depth = 0
    frame_number: int | None = None

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        raise NotImplementedError

    def end(self, tag: str) -> None:
        raise NotImplementedError

    def text(self, characters: str) -> None:
        pass

    def parse(self, text: str, with_text: bool = False) -> None:
        def start(tag: str, attributes: dict[str, str]) -> None:
            self.depth += 1
            if self.depth > MAX_XML_DEPTH:
                raise InputError(f"elements are nested past the limit of {MAX_XML_DEPTH}")
            self.start(tag.lower(), attributes)

        def end(tag: str) -> None:
            self.depth -= 1
            self.end(tag)

        def refuse(*declaration: object) -> None:
            raise InputError("XML entities and document type definitions are not accepted")

        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.StartDoctypeDeclHandler = refuse
        parser.CharacterDataHandler = self.text if with_text else None
        body = text.lstrip()
        try:
            parser.Parse(body, True)
        except (InputError, expat.ExpatError) as error:
            line = parser.CurrentLineNumber + text.count("\n", 0, len(text) - len(body))
            place = f"line {line}" + (
                f", frame {self.frame_number}" if self.frame_number is not None else ""
            )
            cause = (
                error
                if isinstance(error, InputError)
                else f"not valid XML ({expat.ErrorString(error.code)})"
            )
            raise InputError(f"{place}: {cause}") from None
