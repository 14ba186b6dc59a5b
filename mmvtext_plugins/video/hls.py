"""Fetching the parts of an HLS stream over HTTPS, with every certificate checked.

FFmpeg does not pass its TLS options on from a playlist to the segments. Before libavformat 63 it
therefore checks none of their certificates. From 63 it checks them against a file that PyAV's
wheels expect where Red Hat keeps it, and so refuses them all on other systems.
"""

from __future__ import annotations

import re
import ssl
import string
from contextlib import suppress
from http.client import HTTPException
from io import BytesIO
from typing import Any
from urllib import request
from urllib.parse import quote, unquote, urljoin, urlsplit

import av

_PLAYLIST_URL = re.compile(r"https://[^?#]*\.m3u8?(?:[?#].*)?", re.IGNORECASE)
# A line that is not a tag, or a tag's URI attribute.
_REFERENCE = re.compile(r'^[^#\s][^\r\n]*|(?<=URI=")[^"\r\n]+', re.MULTILINE)
_MARK = b"#EXTM3U"
_MOST_PLAYLIST_BYTES = 32 << 20
_FAILURES = OSError, HTTPException, ValueError, av.FFmpegError


def is_secure_playlist(url: str) -> bool:
    """Whether ``url`` names an HLS playlist over HTTPS."""
    return bool(_PLAYLIST_URL.fullmatch(url))


class Fetcher:
    """Fetches HLS playlists and segments for PyAV, as its ``io_open``. It opens no local file.

    A part that cannot be fetched reads as empty, since PyAV would print an exception with its URL.

    Args:
        options: FFmpeg's options for the encrypted segments, which it fetches itself.
        timeout: The seconds to wait for data.

    Attributes:
        failure: The reason for the first fetch that failed, or None.
    """

    def __init__(self, options: dict[str, str], timeout: float) -> None:
        self._options, self._timeout = options, timeout
        self.failure: str | None = None
        self._logins = request.HTTPPasswordMgrWithPriorAuth()
        self._opener = request.build_opener(
            request.HTTPSHandler(context=ssl.create_default_context()),
            request.HTTPCookieProcessor(),
            request.HTTPBasicAuthHandler(self._logins),
        )
        self._opener.addheaders = [("User-Agent", "mmvtext")]

    def __call__(self, url: str, flags: int, options: dict[str, str]) -> Any:
        try:
            if url.startswith(("http://", "https://", "data:")):
                return self._fetch(url, options)
            if url.startswith(("crypto+http://", "crypto+https://")):
                return self._decrypt(url, options)
        except _FAILURES as error:
            # Only these attributes are sure not to quote the URL.
            cause = getattr(error, "reason", None) or getattr(error, "strerror", None)
            self.failure = self.failure or str(cause or type(error).__name__)
        return BytesIO()

    def _fetch(self, url: str, options: dict[str, str]) -> Any:
        first, end = int(options.get("offset", 0)), int(options.get("end_offset", 0))
        headers = {"Range": f"bytes={first}-{end - 1 if end else ''}"} if first or end else {}
        asked = request.Request(self._without_login(url), headers=headers)
        response = self._opener.open(asked, timeout=self._timeout)
        if first and response.status != 206:  # the server has ignored the range
            response.read(first)
        head = response.read(len(_MARK))
        if head != _MARK:
            return _Download(head, response)
        with response:
            text = (head + response.read(_MOST_PLAYLIST_BYTES)).decode(errors="replace")
        # FFmpeg cannot learn of a redirect, so it is given references that do not depend on one.
        return BytesIO(_REFERENCE.sub(lambda found: urljoin(response.url, found[0]), text).encode())

    def _without_login(self, url: str) -> str:
        """Remove the login from ``url`` for urllib, and keep it for requests to that server."""
        parts = urlsplit(quote(url, safe=string.punctuation))
        if parts.username is not None:
            user, password = unquote(parts.username), unquote(parts.password or "")
            parts = parts._replace(netloc=parts.netloc.rpartition("@")[2])
            server = f"{parts.scheme}://{parts.netloc}/"
            self._logins.add_password(None, server, user, password, is_authenticated=True)
        return parts.geturl()

    def _decrypt(self, url: str, options: dict[str, str]) -> BytesIO:
        """Fetch and decrypt a segment with FFmpeg, since Python has no AES.

        FFmpeg's "data" format gives the bytes of whatever it opens.
        """
        options = {**options, **self._options}
        with av.open(url, format="data", container_options=options, timeout=self._timeout) as raw:
            return BytesIO(b"".join(bytes(packet) for packet in raw.demux() if packet.size))


class _Download:
    """A file object that reads a segment as it arrives. A failure reads as its end."""

    def __init__(self, head: bytes, response: Any) -> None:
        self._head, self._response = head, response

    def read(self, size: int) -> bytes:
        given, self._head = self._head[:size], self._head[size:]
        with suppress(*_FAILURES):
            return given or self._response.read1(size)
        return b""

    def close(self) -> None:
        self._response.close()
