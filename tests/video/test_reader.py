import socket
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from mmvtext_plugins import InputError
from mmvtext_plugins.video.crops import rectify
from mmvtext_plugins.video.reader import open_video
from mmvtext_plugins.video.stream import VideoStream


def write(path, codec, options, uneven=False):
    rng = np.random.default_rng(0)
    texture = cv2.resize(rng.integers(0, 255, (8, 40, 3), dtype=np.uint8), (320, 64))
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=25, options=options)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = 96, 64, "yuv420p"
        time = 0
        for number in range(70):
            pixels = np.ascontiguousarray(texture[:, 3 * number : 3 * number + 96])
            frame = av.VideoFrame.from_ndarray(pixels, format="bgr24")
            frame.pts, frame.time_base = time, Fraction(1, 25)
            time += int(rng.integers(1, 5)) if uneven else 1
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


@pytest.mark.parametrize(
    ("name", "codec", "options", "uneven"),
    [
        ("b_frames.mp4", "libx264", {"g": "12", "bf": "3"}, False),
        ("open_gop.mp4", "libx264", {"g": "12", "x264-params": "open-gop=1:b-adapt=0"}, False),
        ("variable rate 中.mp4", "libx264", {"g": "12", "bf": "3"}, True),
        ("a.mkv", "libx264", {"g": "12"}, True),
        ("a.ts", "libx264", {"g": "12"}, False),
        ("a.avi", "libx264", {"g": "12"}, False),
        ("b.avi", "mpeg4", {"g": "12"}, False),
        ("a.webm", "libvpx-vp9", {"g": "12", "deadline": "realtime"}, True),
    ],
)
def test_a_seek_gives_the_frame_of_sequential_decoding(tmp_path, name, codec, options, uneven):
    write(tmp_path / name, codec, options, uneven)
    with av.open(str(tmp_path / name)) as container:
        expected = [frame.to_ndarray(format="bgr24") for frame in container.decode(video=0)]
    video = open_video(tmp_path / name)
    assert len(video) == len(expected) == 70
    for number in [*np.random.default_rng(1).permutation(70), 3, 3, 4, 9, 30, 69, 0]:
        assert (video.read(number) == expected[number]).all(), number
    with pytest.raises(InputError, match="70 frames, so no frame 71"):
        video.read(70)


def test_of_two_video_streams_every_reader_takes_the_same(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        streams = {side: container.add_stream("mpeg4", rate=25) for side in (32, 96)}
        for side, stream in streams.items():
            stream.codec_context.width = stream.codec_context.height = side
        streams[96].disposition = av.stream.Disposition.default.value
        for side, stream in streams.items():
            for _ in range(side // 16):
                container.mux(stream.encode(av.VideoFrame(side, side, "yuv420p")))
            container.mux(stream.encode())
    video = open_video(tmp_path / "a.mkv")
    assert [one.gray.shape for one in VideoStream(tmp_path / "a.mkv")] == [(96, 96)] * 6
    assert (len(video), video.read(5).shape) == (6, (96, 96, 3))


@pytest.mark.parametrize("content", [b"", b"not a video\n" * 200])
@pytest.mark.parametrize("name", ["a.mp4", "a.txt"])
def test_not_a_video(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        open_video(tmp_path / name)


def test_a_folder_of_frames_goes_by_number(tmp_path):
    for number in (1, 2, 10):
        cv2.imwrite(str(tmp_path / f"clip7_{number}.png"), np.full((4, 4, 3), number, np.uint8))
    assert open_video(tmp_path).read(9).max() == 10
    with pytest.raises(InputError, match="no image for frame 3"):
        open_video(tmp_path).read(2)


def test_rectify():
    image = np.random.default_rng(0).integers(0, 255, (80, 80, 3), dtype=np.uint8)
    crossed = np.array([[5, 10], [5, 30], [65, 10], [65, 30]])
    assert (rectify(image, crossed) == image[10:30, 5:65]).all()
    assert (rectify(image, crossed[:, ::-1]) == np.rot90(image[5:65, 10:30])).all()


def test_a_playlist_opens_no_connection(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        part = f"http://127.0.0.1:{server.getsockname()[1]}/part.ts"
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{part}\n#EXT-X-ENDLIST\n"
        (tmp_path / "list.m3u8").write_text(playlist)
        with pytest.raises(InputError):
            open_video(tmp_path / "list.m3u8")
        with pytest.raises(BlockingIOError):
            server.accept()
