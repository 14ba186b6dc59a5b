"""The peer: RapidOCR on two frames a second, with our tracker after it.

Usage: rapidocr_peer.py VIDEO RESULT.json [--rate N] [--openvino]
"""

from __future__ import annotations

import argparse
import math
from pathlib import Path

import av
from rapidocr import EngineType, RapidOCR

from mmvtext_plugins import TextTable, TextTracker, write_result
from mmvtext_plugins.ocr import runtimes
from mmvtext_plugins.tracking.run import track_video


def make_engine(openvino: bool) -> RapidOCR:
    """Its own default models are the two that we run. Its angle classifier is left off."""
    settings: dict[str, object] = {"Global.use_cls": False, "Global.log_level": "critical"}
    runtimes.import_onnxruntime()  # with its telemetry off
    if openvino:
        module, precision = runtimes.import_openvino(), runtimes.openvino_precision()

        class Core(module.Core):  # type: ignore[name-defined]
            def __init__(self) -> None:
                super().__init__()
                self.set_property("CPU", {"INFERENCE_PRECISION_HINT": precision})  # as ours has

        module.Core = Core
        settings.update({f"{part}.engine_type": EngineType.OPENVINO for part in ("Det", "Rec")})
    return RapidOCR(params=settings)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("video")
    parser.add_argument("result", type=Path)
    parser.add_argument("--rate", type=float, default=2, help="frames a second; inf for all")
    parser.add_argument("--openvino", action="store_true")
    arguments = parser.parse_args()
    engine, step = make_engine(arguments.openvino), 1 / arguments.rate
    frames, due = [], -math.inf
    with av.open(arguments.video) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        for number, frame in enumerate(container.decode(video=0)):
            if frame.time < due - 1e-6:
                continue
            due = (math.floor(frame.time / step + 1e-6) + 1) * step if step else due
            found = engine(frame.to_ndarray(format="bgr24"))
            texts = list(getattr(found, "txts", None) or ())
            rows = {"quad": found.boxes, "text": texts, "score": found.scores} if texts else {}
            frames.append(TextTable.of(frame=number, labelled_frames=[number], **rows))
    write_result(track_video(TextTracker(), TextTable.concatenate(frames)), arguments.result)


if __name__ == "__main__":
    main()
