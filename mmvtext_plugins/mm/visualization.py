"""Drawing tracks on frames, for ``mim test --show-dir`` and TensorBoard."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Sequence

import cv2
import numpy as np
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.visualization import Visualizer
from mmocr.registry import HOOKS, VISUALIZERS

from mmvtext_plugins.core.geometry import upright_quads
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.mm.samples import as_array, predicted_rows
from mmvtext_plugins.report.drawing import draw_rows
from mmvtext_plugins.report.fonts import label_font_file
from mmvtext_plugins.runtime.files import write_atomically
from mmvtext_plugins.video.pool import read_frame

_LINE_HEIGHT, _LABEL_ROOM, _LEAST_WIDTH = 64, 40, 480


def packed_picture(inputs: Any) -> np.ndarray:
    """Convert a pipeline's ``inputs``, of shape (channels, height, width), to a BGR image."""
    return _in_colour(as_array(inputs).transpose(1, 2, 0))


def _in_colour(pixels: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3)), np.uint8)


def labelled_rows(instances: Any) -> TextTable:
    """Convert true or predicted instances to rows to draw. Ignored boxes read ``ignored``."""
    rows = predicted_rows(instances, 0)
    if "ignored" not in instances:
        return rows
    flags = instances.ignored.tolist()
    return rows.with_text(["ignored" if flag else text for flag, text in zip(flags, rows.text)])


def draw_line(image: np.ndarray, text: str) -> np.ndarray:
    """Draw a recogniser's input line, enlarged, with a text above it.

    Args:
        image: The line, in BGR.
        text: Its label or its reading.

    Returns:
        A new BGR image.
    """
    width = max(round(image.shape[1] * _LINE_HEIGHT / len(image)), 1)
    canvas = np.full((_LABEL_ROOM + _LINE_HEIGHT, max(width, _LEAST_WIDTH), 3), 255, np.uint8)
    canvas[_LABEL_ROOM:, :width] = cv2.resize(image, (width, _LINE_HEIGHT))
    quad = upright_quads(np.array([0, _LABEL_ROOM, width, len(canvas)]))
    return draw_rows(canvas, TextTable.of(quad, text=[text]))


@VISUALIZERS.register_module()
class TrackVisualizer(Visualizer):
    """A visualiser that draws the truth above the prediction, with track colours, ids and texts.

    It takes the arguments of MMEngine's ``Visualizer``.
    """

    font_families = "sans-serif"
    _sample_picture: np.ndarray | None = None

    @classmethod
    def get_instance(cls, name: str = "visualizer", **settings: Any) -> Any:
        """Return the named visualiser. MMOCR's ``browse_dataset`` gives no name, so it defaults."""
        return super().get_instance(name, **settings)

    @property
    def font_properties(self) -> str | None:
        """The font file. ``MMOCRInferencer`` passes it to its own visualiser, to draw Chinese."""
        return label_font_file()

    @master_only
    def add_datasample(
        self,
        name: str,
        image: np.ndarray,
        data_sample: Any = None,
        draw_gt: bool = True,
        draw_pred: bool = True,
        show: bool = False,
        wait_time: float = 0,
        out_file: str | None = None,
        pred_score_thr: float = 0,
        step: int = 0,
        truth: TextTable | None = None,
    ) -> np.ndarray:
        """Draw one sample, and show it, save it or hand it to the backends.

        Args:
            name: The picture's name in the backends, and the window's title.
            image: The frame or the line, in RGB or grey.
            data_sample: The sample of a detector, a recogniser or a spotter.
            draw_gt, draw_pred: Whether to draw the truth, and the prediction.
            show: Open a window, and send nothing to the backends.
            wait_time: The seconds that the window stays open. 0 waits for a key.
            out_file: Write the picture here, and send nothing to the backends.
            pred_score_thr: Leave out the predicted boxes with a lower score.
            step: The picture's step in the backends.
            truth: Stands in for the sample's own truth, which has no ids or texts.

        Returns:
            The picture, in RGB.
        """
        picture, panels = _in_colour(np.atleast_3d(image)[..., ::-1]), []
        for key, wanted in (("gt", draw_gt), ("pred", draw_pred)):
            if not wanted or data_sample is None:
                continue
            if f"{key}_text" in data_sample:
                panels.append(draw_line(picture, data_sample.get(f"{key}_text").get("item", "")))
            elif key == "gt" and truth is not None:
                panels.append(draw_rows(picture, truth))
            elif f"{key}_instances" in data_sample:
                rows = labelled_rows(data_sample.get(f"{key}_instances"))
                panels.append(draw_rows(picture, rows[~(rows.score < pred_score_thr)]))
        drawn = np.concatenate(panels or [picture])
        self._sample_picture = rgb = np.ascontiguousarray(drawn[..., ::-1])
        if out_file:
            write_atomically(out_file, cv2.imencode(Path(out_file).suffix, drawn)[1].tobytes())
        if show:
            self.show(rgb, win_name=name, wait_time=wait_time)
        elif not out_file:
            self.add_image(name, rgb, step)
        return rgb

    def set_image(self, image: np.ndarray) -> None:
        """Put an RGB picture on the matplotlib canvas, for the base class's ``draw_`` methods."""
        self._sample_picture = None
        super().set_image(image)

    def get_image(self) -> Any:
        """Return the latest picture, in RGB. A sample's is kept off the canvas, which is slow."""
        return super().get_image() if self._sample_picture is None else self._sample_picture


@HOOKS.register_module()
class TrackVisualizationHook(Hook):
    """Draw every test sample, and some validation samples, with the runner's visualiser.

    A test frame is logged under its video's name with its number as the step, so TensorBoard's
    slider plays the video.

    Args:
        enable: Whether to draw anything. ``--show`` and ``--show-dir`` turn this on.
        interval: In validation, draw one sample for every this many batches.
        draw_gt: Draw the truth.
        draw_pred: Draw the prediction.
        show: Show each picture in a window instead of saving it.
        wait_time: The seconds for which the window stays open. 0 waits for a key.
    """

    def __init__(
        self,
        enable: bool = False,
        interval: int = 50,
        draw_gt: bool = True,
        draw_pred: bool = True,
        show: bool = False,
        wait_time: float = 0,
    ) -> None:
        self.enable, self.interval = enable, interval
        self._settings = {
            "draw_gt": draw_gt,
            "draw_pred": draw_pred,
            "show": show,
            "wait_time": wait_time,
        }
        self._labels: Any = None

    def after_val_iter(self, runner: Any, batch_idx: int, data_batch: Any, outputs: Any) -> None:
        if self.enable and batch_idx % self.interval == 0:
            self._draw(runner, data_batch["inputs"][0], outputs[0], f"val_{batch_idx}", runner.iter)

    def after_test_iter(
        self, runner: Any, batch_idx: int, data_batch: Any, outputs: Sequence[Any]
    ) -> None:
        for index, sample in enumerate(outputs if self.enable else ()):
            place = sample.get("frame_place")
            line = "line", batch_idx * runner.test_dataloader.batch_sampler.batch_size + index
            name, step = (place.video.labels.name, place.frame + 1) if place else line
            self._draw(runner, data_batch["inputs"][index], sample, name, step)

    @master_only
    def _draw(self, runner: Any, inputs: Any, sample: Any, name: str, step: int) -> None:
        place, truth = sample.get("frame_place"), None
        if place is None:
            image = packed_picture(inputs)
        else:
            if self._labels != place.video.labels:
                self._labels, self._truth = place.video.labels, place.video.labels.read()
            image = read_frame(place.video.pixels, place.frame)
            truth = self._truth[self._truth.rows_of(place.frame)]
        runner.visualizer.add_datasample(
            name, image[..., ::-1], sample, step=step, truth=truth, **self._settings
        )
