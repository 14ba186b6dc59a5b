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
    """Decode the XML file ``data`` from ``encoding``, or else from the one that it declares."""
    declared = _DECLARED_ENCODING.match(data)
    return decode(data, encoding or (declared[1].decode() if declared else None))


def root_of(text: str) -> str:
    """Return the name of the root element of the XML ``text``, in lower case."""
    return next(filter(None, _COMMENT_OR_TAG.findall(text[:2000])), "").lower()


def escape(text: str) -> str:
    """Escape ``text`` for an XML element or attribute, and drop the characters that XML forbids."""
    return _NOT_IN_XML.sub("", text).translate(_ESCAPES)


class XMLReader:
    """The base class of streaming XML readers. A format overrides the three event methods.

    Attributes:
        depth: How many elements are open.
        frame_number: The current frame as the file numbers it, for error messages.
    """

    depth = 0
    frame_number: int | None = None

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        """Handle an opening ``tag``, given in lower case, and its ``attributes``."""
        raise NotImplementedError

    def end(self, tag: str) -> None:
        """Handle a closing ``tag``, given as the file writes it."""
        raise NotImplementedError

    def text(self, characters: str) -> None:
        """Handle the ``characters`` between tags. One text may arrive in several pieces."""
        pass

    def parse(self, text: str, with_text: bool = False) -> None:
        """Parse a document, and call the event methods.

        Args:
            text: The XML.
            with_text: Also call :meth:`text`.

        Raises:
            InputError: The XML is invalid, is nested too deeply or has a document type definition.
        """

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
