"""Pipes and URLs. Every server is the test's own, on the loopback address."""

import os
import re
import shutil
import signal
import socket
import ssl
import struct
import subprocess
import sys
import threading
import time
from base64 import b64encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer

import av
import numpy as np
import pytest
from footage import encode, pictures, seen
from support import ROOT

from mmvtext_plugins import InputError
from mmvtext_plugins.video import live
from mmvtext_plugins.video.stream import VideoStream

IMAGES = list(pictures(100, [], size=(160, 96)))
FAST_START = {"container_options": {"movflags": "faststart"}}


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Four seconds of MPEG-TS."""
    return encode(tmp_path_factory.mktemp("live") / "a.ts", IMAGES)


@pytest.fixture
def over():
    """Set when the test ends. A source that falls silent waits for it."""
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def pipe(tmp_path, over):
    """Make a named pipe that gives some bytes, and then ends or falls silent."""

    def make(content, silent=False):
        def write():
            with suppress(BrokenPipeError), open(tmp_path / "pipe", "wb") as file:
                file.write(content)
                file.flush()
                over.wait(30 * silent)

        os.mkfifo(tmp_path / "pipe")
        threading.Thread(target=write, daemon=True).start()
        return tmp_path / "pipe"

    return make


@pytest.fixture
def serve():
    """Run a server until the test ends. Gives its host and port."""
    servers = []

    def start(server):
        server.daemon_threads, server.handle_error = True, lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return f"127.0.0.1:{server.server_address[1]}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def web(serve, over):
    """Serve ``files``. Each is bytes, a path to redirect to, None, or a function giving one."""

    def start(files, ending="whole", tls=None, login=None):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                content = files.get(self.path[1:].partition("?")[0])
                content = content() if callable(content) else content
                if content is None:
                    return self.send_error(404)
                if login and self.headers["Authorization"] != f"Basic {b64encode(login).decode()}":
                    return self.send_error(403)
                if isinstance(content, str):
                    self.send_response(302)
                    self.send_header("Location", content)
                    return self.end_headers()
                self.send_response(200)
                self.send_header("Content-Length", len(content) * (1 if ending == "whole" else 2))
                self.end_headers()
                self.wfile.write(content)
                over.wait(30 * (ending == "silent"))

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        return f"{'https' if tls else 'http'}://{serve(server)}"

    return start


def playlist(*parts, finished=True):
    entries = "".join(f"#EXTINF:2,\n{part}\n" for part in parts)
    head = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n"
    return (head + entries + "#EXT-X-ENDLIST\n" * finished).encode()


@pytest.fixture(scope="module")
def segments(tmp_path_factory):
    folder = tmp_path_factory.mktemp("segments")
    return {
        name: encode(folder / name, IMAGES[:50], ticks=range(first, first + 50)).read_bytes()
        for name, first in (("0.ts", 10), ("1.ts", 60))
    }


def python(script, *arguments):
    imports = "import signal, sys\nfrom mmvtext_plugins.video.stream import VideoStream\n"
    return subprocess.Popen(
        [sys.executable, "-uc", imports + script, *arguments],
        cwd=ROOT,
        **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
    )


@pytest.mark.parametrize("name", ["a.ts", "a.mkv", "a.mp4", "a.flv", "a.h264"])
@pytest.mark.parametrize("start", [None, 2.5])
def test_a_pipe_gives_what_the_file_does(tmp_path, pipe, name, start):
    file = encode(tmp_path / name, IMAGES, **(FAST_START if name == "a.mp4" else {}))
    stream = VideoStream(pipe(file.read_bytes()), start)
    assert seen(stream) == seen(VideoStream(file, start))
    assert (stream.problem, stream.expected_frames) == (None, 0)


@pytest.mark.parametrize("codec", ["libx264", "mpeg4", "mpeg2video"])
def test_joining_between_keyframes_is_not_damage(tmp_path, pipe, codec):
    file = encode(tmp_path / "a.ts", IMAGES, codec=codec, codec_options={"g": "50", "bf": "2"})
    content = file.read_bytes()
    stream = VideoStream(pipe(content[len(content) // 7 :]))
    found, whole = ([pixels for *_, pixels in seen(run)] for run in (stream, VideoStream(file)))
    assert 45 < len(found) < 55 and found == whole[-len(found) :]
    assert stream.problem is None


def test_damage_later_on_is_reported(video, pipe):
    content = video.read_bytes()
    kept = [content[at : at + 188] for at in range(0, len(content), 188)]
    stream = VideoStream(pipe(b"".join(kept[: len(kept) // 2] + kept[len(kept) // 2 :: 2])))
    assert list(stream) and "is damaged" in stream.problem


def test_an_mp4_with_its_index_at_the_end(tmp_path, pipe, web):
    # Noise, since FFmpeg can go back within a file that is small enough for its buffer.
    noise = np.random.default_rng(0).integers(0, 256, (12, 360, 640, 3), np.uint8)
    content = encode(tmp_path / "a.mp4", noise, codec_options={"crf": "0"}).read_bytes()
    for source in (pipe(content, silent=True), web({"a.mp4": content}) + "/a.mp4"):
        with pytest.raises(InputError, match=r"index at the end.*faststart"):
            list(VideoStream(source))


@pytest.mark.parametrize(("content", "message"), [(b"", "is empty"), (b"words\n" * 99, "video")])
def test_a_pipe_with_no_video(pipe, content, message):
    with pytest.raises(InputError, match=f"pipe: .*{message}"):
        list(VideoStream(pipe(content)))


@pytest.mark.parametrize("kind", ["stdin", "url"])
def test_ctrl_c_on_a_silent_source_keeps_the_frames_and_exits(video, web, kind):
    script = """
from mmvtext_plugins.runtime.parallel import prefetch
stream = VideoStream(sys.argv[1])
signal.signal(signal.SIGINT, lambda *_: stream.interrupt())
for picture in prefetch(stream, 2):
    print(picture.number)
print(stream.problem, round(stream.end * 25) - picture.number)
"""
    content = video.read_bytes()
    source = "-" if kind == "stdin" else web({"a.ts": content}, "silent") + "/a.ts"
    with python(script, source) as process:
        process.stdin.write(content)
        process.stdin.flush()
        # These come while the source is open, so probing has not waited for more.
        assert [int(process.stdout.readline()) for _ in range(85)] == list(range(85))
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert process.wait(3) == 0
        assert process.stdout.read().endswith(b"None 1\n") and not process.stderr.read()


def test_interrupting_a_source_that_never_answers(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with socket.create_server(("127.0.0.1", 0)) as server:
        for source in (tmp_path / "pipe", f"rtsp://127.0.0.1:{server.getsockname()[1]}/a"):
            stream, began = VideoStream(source), time.monotonic()
            threading.Timer(0.1, stream.interrupt).start()
            assert list(stream) == [] and stream.problem is None
            assert time.monotonic() - began < 1


def test_a_stop_lets_go_of_a_source_that_goes_on(video, pipe):
    source = pipe(video.read_bytes(), silent=True)
    before = set(threading.enumerate())
    stream = VideoStream(source, stop=1)
    assert len(list(stream)) == 25 and stream.problem is None
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize(
    ("ending", "problem"),
    [("whole", None), ("dropped", "lost its connection"), ("silent", "sent nothing for 0.5 s")],
)
def test_the_ways_a_connection_ends(video, web, monkeypatch, ending, problem):
    monkeypatch.setattr(live, "STALL_SECONDS", 0.5)
    address = web({"a.ts": video.read_bytes()}, ending)
    stream = VideoStream(address.replace("//", "//me:secret@") + "/a.ts?token=secret")
    found = seen(stream)
    assert len(found) >= 98 and found[:95] == seen(VideoStream(video))[:95]
    assert (
        stream.problem.startswith(f"{address}/a.ts: {problem}") if problem else not stream.problem
    )


def test_a_failure_to_open_tells_no_secret(web, capfd, caplog, monkeypatch):
    monkeypatch.setattr(live, "STALL_SECONDS", 0.3)
    for address, cause in [(web({}), "404"), (web({"a.ts": b"G"}, "silent"), "sent nothing")]:
        with pytest.raises(InputError, match=f"{address}/a.ts: .*{cause}") as error:
            list(VideoStream(address.replace("//", "//me:secret@") + "/a.ts?token=secret"))
        assert "secret" not in str(error.value) + capfd.readouterr().err + caplog.text


def test_hls(web, segments):
    address = web({**segments, "a.m3u8": playlist(*segments), "b.m3u8": playlist("0.ts", "2.ts")})
    whole, cut = VideoStream(f"{address}/a.m3u8"), VideoStream(f"{address}/b.m3u8")
    assert (len(list(whole)), whole.expected_frames, whole.problem) == (100, 100, None)
    assert len(list(cut)) == 50 and "is cut short" in cut.problem


@pytest.mark.skipif(not hasattr(av.stream, "Discard"), reason="needs a newer PyAV")
def test_hls_downloads_one_rendition(web, segments):
    asked = []
    files = {"0.ts": segments["0.ts"], "a.m3u8": b"#EXTM3U\n"}
    for name in ("high", "low"):
        files["a.m3u8"] += f"#EXT-X-STREAM-INF:BANDWIDTH={len(name)}000\n{name}.m3u8\n".encode()
        files[f"{name}.m3u8"] = playlist("0.ts", "1.ts", "last.ts")
    files["1.ts"] = segments["1.ts"]
    files["last.ts"] = lambda: asked.append("last") or segments["1.ts"]
    assert len(list(VideoStream(web(files) + "/a.m3u8"))) == 150 and len(asked) == 1


@pytest.mark.parametrize("finishes", [True, False])
def test_live_hls_that_finishes_or_is_lost(web, segments, finishes):
    versions = [playlist("0.ts", finished=False).replace(b"INF:2", b"INF:0.1")]
    last = playlist(*segments) if finishes else None
    address = web({**segments, "a.m3u8": lambda: versions.pop() if versions else last})
    stream = VideoStream(f"{address}/a.m3u8")
    assert len(list(stream)) == (100 if finishes else 50)
    assert stream.problem is None if finishes else "lost its connection" in stream.problem


def test_rtsp_goes_over_tcp_and_notes_a_lost_camera(tmp_path, serve):
    file = encode(tmp_path / "a.h264", IMAGES[:50], codec_options={"bf": "0"})
    with av.open(str(file)) as container:
        frames = [bytes(packet) for packet in container.demux() if packet.size]
    description = "v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:v\r\n"
    transports = []

    class Camera(StreamRequestHandler):
        def handle(self):
            request = ""
            while not request.startswith("PLAY"):
                request = b"".join(iter(lambda: next(self.rfile), b"\r\n")).decode()
                transports.extend(re.findall(r"Transport: ([\w/]+)", request))
                body = description * request.startswith("DESCRIBE")
                self.wfile.write(
                    f"RTSP/1.0 200 OK\r\n{re.search('CSeq: [0-9]+', request)[0]}\r\nSession: 1\r\n"
                    "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
                    f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
                )
            units = [
                (number, unit)
                for number, frame in enumerate(frames)
                for unit in re.split(b"\0?\0\0\1", frame)[1:]
            ]
            for order, (number, unit) in enumerate(units):
                packet = struct.pack(">BBHII", 0x80, 96, order, 3600 * (number + 1), 1) + unit
                self.wfile.write(struct.pack(">cBH", b"$", 0, len(packet)) + packet)

    stream = VideoStream(f"rtsp://{serve(ThreadingTCPServer(('127.0.0.1', 0), Camera))}/door")
    assert seen(stream)[:49] == seen(VideoStream(file))[:49]
    assert transports == ["RTP/AVP/TCP"] and "door: lost its connection" in stream.problem


def openssl(folder, command):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    return subprocess.run(
        ["openssl", *command.split()], cwd=folder, check=True, capture_output=True
    ).stdout


def new_certificate(folder, name):
    openssl(
        folder,
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key "
        f"-out {name} -subj /CN={name} -addext subjectAltName=IP:127.0.0.1",
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / name, folder / "key")
    return context


@pytest.fixture
def trusted(tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "trusted"))
    return new_certificate(tmp_path, "trusted")


def test_https_needs_a_trusted_certificate(tmp_path, video, segments, web, trusted):
    files = {"a.ts": video.read_bytes(), "a.m3u8": playlist(*segments), **segments}
    good, bad = web(files, tls=trusted), web(files, tls=new_certificate(tmp_path, "other"))
    files["b.m3u8"] = playlist(f"{bad}/0.ts")
    for url in (f"{good}/a.ts", f"{good}/a.m3u8"):
        stream = VideoStream(url)
        assert len(list(stream)) == 100 and stream.problem is None
    for url in (f"{bad}/a.ts", f"{bad}/a.m3u8", f"{good}/b.m3u8"):
        with pytest.raises(InputError, match="certificate"):
            list(VideoStream(url))


def test_hls_over_https_with_a_redirect_a_key_and_byte_ranges(tmp_path, segments, web, trusted):
    first, second = segments.values()
    (tmp_path / "plain").write_bytes(second)
    parts = playlist("all.ts", "locked.ts").decode().split("#EXTINF")
    parts[0] += f"#EXT-X-BYTERANGE:{len(first)}@{len(second)}\n"
    parts[1] += f'#EXT-X-KEY:METHOD=AES-128,URI="key",IV=0x{"0" * 32}\n'
    files = {
        "a.m3u8": "/b/master.m3u8",
        "b/master.m3u8": b"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1000\nc/list.m3u8\n",
        "b/c/list.m3u8": "#EXTINF".join(parts).encode(),
        "b/c/all.ts": second + first + second,
        "b/c/key": bytes(16),
        "b/c/locked.ts": openssl(tmp_path, f"aes-128-cbc -in plain -K {'0' * 32} -iv {'0' * 32}"),
    }
    stream = VideoStream(web(files, tls=trusted) + "/a.m3u8")
    assert [picture.time for picture in stream] == pytest.approx(np.arange(100) / 25)
    assert stream.problem is None


def test_hls_over_https_with_a_login_and_a_lost_segment(segments, web, trusted, capfd):
    files = {**segments, "a.m3u8": playlist("0.ts", "2.ts?secret")}
    address = web(files, tls=trusted, login=b"me:secret")
    stream = VideoStream(address.replace("//", "//me:secret@") + "/a.m3u8?secret")
    assert len(list(stream)) == 50 and "is cut short" in stream.problem
    assert "secret" not in stream.problem + capfd.readouterr().err


def test_hls_over_https_opens_no_file(video, web, trusted):
    local = f"file://{video}"
    files = {"a.m3u8": playlist(local), "b.m3u8": playlist("b.ts"), "b.ts": local, "c.m3u8": local}
    address = web(files, tls=trusted)
    for name in "abc":
        with pytest.raises(InputError):
            list(VideoStream(f"{address}/{name}.m3u8"))


def lists_of(part):
    """Each kind of file that makes FFmpeg open another."""
    return {
        "a.m3u8": playlist(part),
        "a.ffconcat": f"ffconcat version 1.0\nfile '{part}'\n".encode(),
        "a.mpd": (
            '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" type="static" '
            'mediaPresentationDuration="PT4S"><Period><AdaptationSet mimeType="video/mp4">'
            f'<Representation id="1"><BaseURL>{part}</BaseURL></Representation>'
            "</AdaptationSet></Period></MPD>"
        ).encode(),
    }


@pytest.mark.parametrize("name", ["a.m3u8", "a.mpd"])
def test_a_file_or_a_pipe_opens_no_connection(tmp_path, pipe, web, name):
    requests = []
    address = web({"a.mp4": lambda: requests.append(name)})
    (tmp_path / name).write_bytes(lists_of(f"{address}/a.mp4")[name])
    for source in (tmp_path / name, pipe((tmp_path / name).read_bytes())):
        with pytest.raises(InputError):
            list(VideoStream(source))
    assert not requests


@pytest.mark.parametrize("name", lists_of(""))
def test_a_url_or_a_pipe_opens_no_file(tmp_path, pipe, web, name, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = encode(tmp_path / "a.mp4", IMAGES[:5], **FAST_START)
    remote = lists_of(f"file://{file}")[name]
    piped = lists_of("a.mp4")[name] if name == "a.ffconcat" else remote
    for source in (f"{web({name: remote})}/{name}", pipe(piped), f"file://{file}"):
        with pytest.raises(InputError):
            list(VideoStream(source))
