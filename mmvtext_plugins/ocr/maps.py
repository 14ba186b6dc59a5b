"""From a detector's output maps to quads. Torch models and their ONNX exports share these."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Optional

import cv2
import numpy as np

from mmvtext_plugins.core.geometry import Hulls, measure, reading_order
from mmvtext_plugins.core.text import CAPTION, SCENE

# Only a network that has not learnt yet gives more, and its noise must not take long.
_MOST_CANDIDATES = 3000
EAST_STRIDE = _PSE_STRIDE = 4


class Detections(NamedTuple):
    """``caption`` is each box's chance of being one, and NaN where the detector does not say."""

    quads: np.ndarray
    scores: np.ndarray
    caption: np.ndarray

    @classmethod
    def of(cls, quads: Any, scores: Any = np.nan, caption: Any = np.nan) -> Detections:
        corners = np.reshape(quads, (-1, 4, 2)).astype(np.float64)
        return cls(corners, *(np.full(len(corners), value, float) for value in (scores, caption)))

    def take(self, rows: np.ndarray) -> Detections:
        return Detections(*(column[rows] for column in self))

    def categories(self) -> list[str | None]:
        return [CAPTION if c > 0.5 else SCENE if c <= 0.5 else None for c in self.caption.tolist()]

    def scaled(self, factor: Any) -> Detections:
        return self._replace(quads=reading_order(self.quads * factor))

    def clipped(self, size: Any) -> Detections:
        """With each corner moved inside a picture of this width and height."""
        return self._replace(quads=np.clip(self.quads, 0, size))


@dataclass(frozen=True)
class DBDecoder:
    """DB's map marks each line shrunk; grow each one's rectangle back.

    A second map, if there is one, is the chance of a caption.

    Attributes:
        mask_thr: A pixel above this chance belongs to a shrunk line.
        min_text_score: A line whose pixels have a lower mean chance is dropped.
        min_kernel_width: A line that is thinner before it grows, in pixels, is dropped.
        unclip_ratio: DB's own rule for growing, which gives a long line back too thin.
        shrink_ratio: If set, this shrinking of the targets is undone exactly instead.
    """

    mask_thr: float = 0.3
    min_text_score: float = 0.7
    min_kernel_width: float = 1
    unclip_ratio: float = 1.5
    shrink_ratio: Optional[float] = None

    def __call__(self, maps: np.ndarray) -> Detections:
        maps = maps.reshape(-1, *maps.shape[-2:])
        marked = (maps[0] > self.mask_thr).view(np.uint8)
        outlines = cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        quads, means = [], []
        if len(outlines) > _MOST_CANDIDATES:
            outlines = sorted(outlines, key=cv2.contourArea)[-_MOST_CANDIDATES:]
        for outline in outlines:
            centre, (width, height), angle = cv2.minAreaRect(outline)
            if min(width, height) < self.min_kernel_width:
                continue
            left, top, columns, rows = cv2.boundingRect(outline)
            inside = cv2.drawContours(
                np.zeros((rows, columns), np.uint8), [outline], 0, 1, -1, offset=(-left, -top)
            )
            window = maps[:, top : top + rows, left : left + columns]
            mean = [cv2.mean(part, inside)[0] for part in window]
            if mean[0] >= self.min_text_score:
                growth = 2 * self._margin(width, height)
                quads.append(cv2.boxPoints((centre, (width + growth, height + growth), angle)))
                means.append(mean)
        return Detections.of(np.add(quads, 0.5), *np.transpose(means))

    def _margin(self, width: float, height: float) -> float:
        if self.shrink_ratio is None:
            return self.unclip_ratio * width * height / (2 * (width + height))
        # The root of: margin = share * area / perimeter, both of the grown rectangle.
        share = 1 - self.shrink_ratio**2
        a, half_b = 8 - 4 * share, (1 - share) * (width + height)
        return (math.sqrt(half_b**2 + a * share * width * height) - half_b) / a


@dataclass(frozen=True)
class PSEDecoder:
    """PSENet's progressive scale expansion, from logits with the whole text first.

    Attributes:
        upsample: 4 is the paper's PSENet-1s, and 1 its quicker PSENet-4s.
        min_text_score: A line whose pixels have a lower mean chance is dropped.
        min_kernel_area, min_text_area: A line is dropped if its smallest kernel, or all of it,
            covers fewer pixels of the network's input.
    """

    upsample: int = 4
    min_text_score: float = 0.85
    min_kernel_area: float = 16
    min_text_area: float = 16

    def __call__(self, logits: np.ndarray) -> Detections:
        pixel = _PSE_STRIDE / self.upsample
        size = (logits.shape[2] * self.upsample, logits.shape[1] * self.upsample)
        text = cv2.resize(logits[0], size)
        whole = text > 0
        kernels = [whole & (cv2.resize(logit, size) > 0) for logit in logits[:0:-1]]
        _, seeds, facts, _ = cv2.connectedComponentsWithStats(
            kernels[0].view(np.uint8), connectivity=4
        )
        areas = facts[1:, cv2.CC_STAT_AREA] * pixel**2
        kept = 1 + np.argsort(-areas, kind="stable")[:_MOST_CANDIDATES]
        number = np.zeros(len(facts), np.int16)
        number[kept] = np.arange(1, len(kept) + 1) * (areas[kept - 1] >= self.min_kernel_area)
        labels = expand_kernels(number[seeds], [*kernels[1:], whole]).ravel()

        places = np.flatnonzero(labels)
        places = places[np.argsort(labels[places], kind="stable")]
        chance = 1 / (1 + np.exp(-text.ravel()[places]))
        points = np.stack(np.divmod(places, size[0])[::-1], 1).astype(np.int32)
        ends = np.cumsum(np.bincount(labels[places])).tolist()
        quads, scores = [], []
        for part in map(slice, ends, ends[1:]):
            if (part.stop - part.start) * pixel**2 < max(self.min_text_area, 1):
                continue
            if (score := chance[part].mean()) >= self.min_text_score:
                centre, (width, height), angle = cv2.minAreaRect(points[part])
                quads.append(cv2.boxPoints((centre, (width + 1, height + 1), angle)))
                scores.append(score)
        return Detections.of(np.add(quads, 0.5) * pixel, scores)


def expand_kernels(seeds: np.ndarray, masks: list[np.ndarray]) -> np.ndarray:
    """Grow the numbered seeds breadth first through each mask in turn; the nearest seed wins."""
    padded = np.pad(seeds, 1)
    labels, steps = padded.ravel(), (-1, 1, -padded.shape[1], padded.shape[1])
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    for mask in masks:
        free = np.pad(mask, 1) & (padded == 0)
        front = np.flatnonzero(cv2.dilate(free.view(np.uint8), cross).view(bool) & (padded > 0))
        free = free.ravel()
        while len(front):
            reached = []
            for step in steps:
                source = front[free[front + step]]
                labels[source + step], free[source + step] = labels[source], False
                reached.append(source + step)
            front = np.concatenate(reached)
    return padded[1:-1, 1:-1]


@dataclass(frozen=True)
class EASTDecoder:
    """Each sure pixel's rotated box, then locality-aware NMS.

    The maps are the score, the distances to the top, right, bottom and left edges, and the angle.
    A box joins the run before it if it overlaps that run's last box, where the paper tests the
    run's mean so far; so whole rows are merged at once.

    Attributes:
        score_thr: A pixel above this score gives a box.
        merge_thr: Neighbouring boxes are merged above this IoU.
        nms_thr: Of two merged boxes above this IoU, the weaker is dropped.
        min_pixels: A box that fewer pixels gave is dropped.
    """

    score_thr: float = 0.8
    merge_thr: float = 0.2
    nms_thr: float = 0.2
    min_pixels: int = 3

    def __call__(self, maps: np.ndarray) -> Detections:
        rows, columns = np.nonzero(maps[0] > self.score_thr)
        if not len(rows):
            return Detections.of([])
        score, top, right, bottom, left, angle = maps[:, rows, columns].astype(np.float64)
        offsets = np.stack(
            [-left - 1j * top, right - 1j * top, right + 1j * bottom, 1j * bottom - left]
        )
        corners = offsets * np.exp(1j * angle) + (columns + 0.5 + 1j * (rows + 0.5)) * EAST_STRIDE
        quads = np.stack([corners.real.T, corners.imag.T], 2)

        hulls, order = Hulls.of(quads), np.arange(len(quads))
        apart = measure(hulls, hulls, order[:-1], order[1:]).iou <= self.merge_thr
        starts = np.flatnonzero([True, *apart])
        weight, pixels = np.add.reduceat(score, starts), np.diff(starts, append=len(quads))
        merged = np.add.reduceat(quads * score[:, None, None], starts) / weight[:, None, None]
        best = np.argsort(-weight, kind="stable")[:_MOST_CANDIDATES]
        best = best[pixels[best] >= self.min_pixels]
        rectangles = [cv2.minAreaRect(quad) for quad in merged[best].astype(np.float32)]
        kept = cv2.dnn.NMSBoxesRotated(rectangles, weight[best].tolist(), 0, self.nms_thr)
        best = best[np.ravel(kept).astype(int)]
        return Detections.of(merged[best], weight[best] / pixels[best])


DECODERS: dict[str, Any] = {"db": DBDecoder, "pse": PSEDecoder, "east": EASTDecoder}
