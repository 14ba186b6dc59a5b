"""Reading packets from a pipe or a URL, in such a way that a wait can be interrupted."""

from __future__ import annotations

import os
import queue
import select
import ssl
import threading
import time
import warnings
from contextlib import ExitStack, closing, suppress
from errno import EIO
from typing import Any, Callable, Iterator

import av

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.video.hls import Fetcher, is_secure_playlist
from mmvtext_plugins.video.reader import open_checked, video_stream
from mmvtext_plugins.video.sources import Source, is_stdin, is_url, name_of

# A connection that sends nothing for this long is given up. A pipe may be silent for ever.
STALL_SECONDS = 20
_POLL_SECONDS = 0.05
_PACKETS_AHEAD = 16  # few, since one of raw video takes megabytes

_SCHEMES = "http https rtsp rtsps rtmp rtmps rtmpt rtp srtp srt udp tcp tls ftp mmsh mmst".split()
# The protocols that those schemes run over, and that an encrypted playlist needs. None of them
# reads a local file.
_CARRIERS = ["httpproxy", "ffrtmphttp", "crypto", "data"]
_URL_OPTIONS = {
    "protocol_whitelist": ",".join(_SCHEMES + _CARRIERS),
    "tls_verify": "1",  # the default only from libavformat 63
    "rtsp_flags": "prefer_tcp",
    "http_persistent": "0",  # with it, libavformat 63 aborts the process on a missing segment
    "overrun_nonfatal": "1",  # over UDP, a slow reader loses packets and carries on
}
# Each protocol takes only its own of these options, and newer PyAV warns of the rest.
warnings.filterwarnings("ignore", "The demuxer did not use", module=r"mmvtext_plugins\.video\.")
_PIPE_OPTIONS = {"protocol_whitelist": "none"}
# In microseconds. By default, FFmpeg studies five seconds or more before it gives a packet.
_PROBING = {"analyzeduration": "1000000"}
_MP4_HEAD_BYTES = 256

INDEX_AT_END = (
    "is an mp4 with its index at the end, which cannot be read without seeking; give it as a file, "
    "or move the index with 'ffmpeg -i in.mp4 -c copy -movflags +faststart out.mp4'"
)


class SourceLost(Exception):
    """Raised when a source ends before its video does. The message gives the cause."""


class PacketReader:
    """Opens and reads a live source on a thread of its own.

    PyAV cannot be woken from a wait on a socket. So that thread does the waiting, and is left to
    end by itself if it has to be. It is a daemon, and does not keep the process alive.

    Args:
        source: ``"-"``, a named pipe or a URL.
        is_interrupted: Returns True once waiting should stop.
    """

    def __init__(self, source: Source, is_interrupted: Callable[[], bool]) -> None:
        self._source, self._name, self._is_interrupted = source, name_of(source), is_interrupted
        self._url = str(source) if is_url(source) else None
        self._scheme = (self._url or "").partition(":")[0]
        if self._url and self._scheme not in _SCHEMES:
            raise InputError(f"{self._name}: a URL must start with one of {', '.join(_SCHEMES)}")
        if is_stdin(source) and os.isatty(0):
            raise InputError(f"{self._name}: is a terminal; pipe a video into it")
        self._items: queue.Queue[Any] = queue.Queue(_PACKETS_AHEAD)
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def open(self) -> Any:
        """Open the source and return its container, or None if that is interrupted."""
        self._thread.start()
        return self._take()

    def packets(self) -> Iterator[Any]:
        """Yield the video stream's packets until the end or an interruption.

        Raises:
            SourceLost: The source stalled, or its connection was lost.
        """
        while (packet := self._take()) is not None:
            yield packet

    def close(self) -> None:
        """Close the source and its container, without waiting for a silent socket."""
        self._closed.set()
        with suppress(queue.Empty):  # makes room for the packet that the thread may be holding
            self._items.get_nowait()
        self._thread.join(4 * _POLL_SECONDS)

    def _take(self) -> Any:
        while not self._is_interrupted():
            with suppress(queue.Empty):
                item = self._items.get(timeout=_POLL_SECONDS)
                if isinstance(item, Exception):
                    raise item
                return item
        return None

    def _give(self, item: Any) -> None:
        if not self._closed.is_set():
            self._items.put(item)

    def _run(self) -> None:
        with ExitStack() as opened:
            try:
                container = self._open_url() if self._url else self._open_pipe(opened)
                opened.callback(container.close)
                self._give(container)
                self._demux(container)
                self._give(None)
            except Exception as error:
                self._give(error)
            self._closed.wait()  # the decoder belongs to the container, and may be in use

    def _open_url(self) -> Any:
        url, options = str(self._url), {**_URL_OPTIONS, **_trusted_certificates()}
        fetcher = Fetcher(options, STALL_SECONDS) if is_secure_playlist(url) else None
        began = time.monotonic()
        try:
            return open_checked(url, self._name, {**options, **_PROBING}, STALL_SECONDS, fetcher)
        except InputError as error:
            message = str(error)
        if _has_stalled(began):
            message = f"{self._name}: sent nothing for {STALL_SECONDS} s"
        elif fetcher and fetcher.failure:
            message = f"{self._name}: cannot be fetched ({fetcher.failure})"
        elif self._scheme in ("https", "tls", "rtmps", "rtsps") and os.strerror(EIO) in message:
            # That error is all that FFmpeg says of a certificate that it refuses.
            message += "; if its certificate is a private one, name it in SSL_CERT_FILE"
        raise InputError(message)

    def _open_pipe(self, opened: ExitStack) -> Any:
        pipe = opened.enter_context(closing(_Pipe(self._source, self._closed)))
        head = pipe.peek(_MP4_HEAD_BYTES)
        if not head or _has_index_at_end(head):
            raise InputError(f"{self._name}: {INDEX_AT_END if head else 'is empty'}")
        return open_checked(pipe, self._name, {**_PIPE_OPTIONS, **_PROBING})

    def _demux(self, container: Any) -> None:
        index, failure, heard = video_stream(container).index, None, time.monotonic()
        # Otherwise FFmpeg downloads every rendition. PyAV for Python 3.8 cannot stop it.
        if container.format.name == "hls" and hasattr(av.stream, "Discard"):
            for other in container.streams:
                if other.index != index:
                    other.discard = av.stream.Discard.all
        try:
            # All streams are read, so that closing is noticed even while only sound arrives.
            for packet in container.demux():
                # After a timeout, FFmpeg may give what it had buffered and report a normal end.
                if self._closed.is_set() or (self._url and _has_stalled(heard)):
                    break
                if packet.size and packet.stream.index == index:
                    self._give(packet)
                heard = time.monotonic()
        except av.FFmpegError as error:
            failure = error.strerror
        if self._closed.is_set():
            return
        if self._url and _has_stalled(heard):
            raise SourceLost(f"sent nothing for {STALL_SECONDS} s")
        if failure:
            raise SourceLost(
                f"{'lost its connection' if self._url else 'cannot be read'} ({failure})"
            )
        if self._url and not container.duration and not self._has_finished(container):
            raise SourceLost("lost its connection")

    def _has_finished(self, container: Any) -> bool:
        """Whether a broadcast came to its end. FFmpeg reports a lost server in the same way."""
        if container.format.name != "hls":
            return not self._scheme.startswith(("rtsp", "rtmp"))
        with suppress(InputError), self._open_url() as playlist:
            return bool(playlist.duration)  # only a finished playlist has one
        return False


class _Pipe:
    """Standard input or a named pipe, as a file for PyAV. It ends when ``closed`` is set."""

    def __init__(self, source: Source, closed: threading.Event) -> None:
        self._closed, self._head = closed, b""
        try:
            # Without the flag, opening a named pipe waits for its writer.
            self._descriptor = (
                os.dup(0) if is_stdin(source) else os.open(str(source), os.O_RDONLY | os.O_NONBLOCK)
            )
        except OSError as error:
            raise InputError(f"{name_of(source)}: cannot be opened ({error.strerror})") from None

    def peek(self, size: int) -> bytes:
        while len(self._head) < size and (more := self._receive(size - len(self._head))):
            self._head += more
        return self._head

    def read(self, size: int) -> bytes:
        given, self._head = self._head[:size], self._head[size:]
        return given or self._receive(size)

    def close(self) -> None:
        os.close(self._descriptor)

    def _receive(self, size: int) -> bytes:
        while not self._closed.is_set():
            # Windows can wait only on sockets, so there the read itself blocks.
            if os.name == "nt" or select.select([self._descriptor], [], [], _POLL_SECONDS)[0]:
                with suppress(BlockingIOError):
                    return os.read(self._descriptor, size)
        return b""


def _has_stalled(since: float) -> bool:
    return time.monotonic() - since > STALL_SECONDS - _POLL_SECONDS


def _trusted_certificates() -> dict[str, str]:
    """Python's certificates. PyAV's wheels look for theirs only where Red Hat keeps them."""
    file = ssl.get_default_verify_paths().cafile
    return {"ca_file": file} if file else {}


def _has_index_at_end(head: bytes) -> bool:
    """Whether ``head`` starts an mp4 whose media comes before its index."""
    while head[4:8] in (b"ftyp", b"free", b"skip", b"wide"):
        head = head[max(int.from_bytes(head[:4], "big"), 8) :]
    return head[4:8] == b"mdat"
