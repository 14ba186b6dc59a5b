"""Writing H.264 video that browsers and players open."""

from __future__ import annotations

from fractions import Fraction
from typing import Iterable

import av
import numpy as np

from mmvtext_plugins.core.files import PathLike, atomic_path
from mmvtext_plugins.video.reader import new_converter


def write_mp4(
    path: PathLike,
    frames: Iterable[np.ndarray],
    frame_rate: Fraction | int,
    crf: int = 23,
    keyframe_interval: int = 50,
) -> None:
    """``frames`` are BGR, of even width and height. The same frames give the same bytes."""
    options = {"crf": str(crf), "preset": "veryfast", "g": str(keyframe_interval), "threads": "1"}
    with atomic_path(path) as partial, av.open(str(partial), "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=frame_rate, options=options)
        stream.pix_fmt, reformat = "yuv420p", new_converter()
        for number, pixels in enumerate(frames):
            if number == 0:
                stream.height, stream.width = pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(pixels, format="bgr24")
            container.mux(stream.encode(reformat(frame, format="yuv420p")))
        container.mux(stream.encode())
