"""Pre- and post-processing for PP-OCR's detector, shared by ``spot`` and the MMOCR model."""

from __future__ import annotations

import dataclasses
import math
from pathlib import Path
from typing import Any, Callable, Iterator, Literal, Mapping, TypeVar

import cv2
import msgspec
import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.ocr.maps import DBDecoder
from mmvtext_plugins.ocr.models import FULL_FRAME_PIXELS, MOST_ENLARGEMENT

# PaddlePaddle uses ImageNet's values. They score about the same on real text, but miss a short cue.
MEAN = STD = (127.5, 127.5, 127.5)
# PaddlePaddle's unclip ratio is 1.4, which suits reading. 1.0 gives the boxes that people draw.
DEFAULT_DECODER = DBDecoder(mask_thr=0.3, min_text_score=0.5, min_kernel_width=2, unclip_ratio=1.0)
# Our training teaches thinner text kernels, which keep words apart and need more expansion.
TRAINED_DECODER = dataclasses.replace(DEFAULT_DECODER, unclip_ratio=1.4)
# The key of the ONNX metadata under which a tuned detector carries its own thresholds.
SETTINGS_KEY = "mmvtext_settings"

# The sides of the network's input are multiples of this.
_SIZE_STEP = 32
# The most pixels that go into the network untiled, and the longest side of a tile.
PHOTO_TILING = 1280 * 1280, 1024
# The same for video. Its tiles are smaller, since its frames need memory too.
VIDEO_TILING = 768 * 768, 768
# Neighbouring tiles overlap by about this many pixels.
_TILE_OVERLAP = 128

Batch = TypeVar("Batch", bound=Any)


class _StoredSettings(msgspec.Struct):
    version: Literal[1]
    decoder: DBDecoder


def decoder_of(detector: Path, metadata: Mapping[str, str]) -> DBDecoder:
    """Build the decoder whose settings a detector's ONNX file carries.

    Args:
        detector: The file's path, for error messages.
        metadata: The file's metadata.

    Returns:
        That decoder, or the default one if the file has no settings.
    """
    if SETTINGS_KEY not in metadata:
        return DEFAULT_DECODER
    try:
        return msgspec.json.decode(metadata[SETTINGS_KEY], type=_StoredSettings).decoder
    except msgspec.DecodeError as error:
        raise InputError(
            f"{detector}: its settings are not as this version of mmvtext writes them ({error})"
        ) from None


def metadata_of(decoder: DBDecoder) -> dict[str, str]:
    """Return the ONNX metadata that stores ``decoder``, for :func:`decoder_of` to read."""
    stored = {"version": 1, "decoder": dataclasses.asdict(decoder)}
    return {SETTINGS_KEY: msgspec.json.encode(stored).decode()}


def resized(image: np.ndarray, pixels: int | None = None) -> np.ndarray:
    """Resize an image for the detector. It is never enlarged by more than half.

    Args:
        image: A BGR image.
        pixels: About how many pixels the result should have. The default is a full video frame's.

    Returns:
        The resized image, whose sides are multiples of 32.
    """
    size, wanted = np.array(image.shape[1::-1]), pixels or FULL_FRAME_PIXELS
    scale = min(math.sqrt(wanted / size.prod()), MOST_ENLARGEMENT)
    seen = np.maximum(np.rint(size * scale / _SIZE_STEP), 1).astype(int) * _SIZE_STEP
    interpolation = cv2.INTER_AREA if scale < 0.45 else cv2.INTER_LINEAR
    return cv2.resize(image, seen.tolist(), interpolation=interpolation)


def as_batch(image: np.ndarray) -> np.ndarray:
    """Return the resized BGR ``image`` as a normalised NCHW batch of one."""
    batch = np.empty((1, 3, *image.shape[:2]), np.float32)
    for plane, channel, mean, spread in zip(batch[0], cv2.split(image), MEAN, STD):
        cv2.addWeighted(channel, 1 / spread, channel, 0, -mean / spread, plane, cv2.CV_32F)
    return batch


def in_tiles(
    network: Callable[[Batch], Batch],
    batch: Batch,
    concatenate: Callable[[list[Batch], int], Batch] = np.concatenate,  # type: ignore[assignment]
    tiling: tuple[int, int] = PHOTO_TILING,
) -> Batch:
    """Run the detector on a batch, in overlapping tiles if the images are large.

    The network weights its features by their mean over the whole input, so it misses a little text
    in a very large image. Tiles also limit its memory.

    Args:
        network: Maps a batch to probability maps of the same height and width.
        batch: An NCHW array or tensor.
        concatenate: Joins a list of maps along an axis, such as ``torch.cat`` for tensors.
        tiling: The most pixels that go in untiled, and the longest side of a tile.

    Returns:
        The maps of the whole images.
    """
    height, width = batch.shape[2:]
    if height * width <= tiling[0]:
        return network(batch)
    rows = []
    for seen_rows, kept_rows in _tiles(height, tiling[1]):
        row = [
            network(batch[..., seen_rows, seen_columns])[..., kept_rows, kept_columns]
            for seen_columns, kept_columns in _tiles(width, tiling[1])
        ]
        rows.append(concatenate(row, 3))
    return concatenate(rows, 2)


def _tiles(length: int, longest: int) -> Iterator[tuple[slice, slice]]:
    """Along one side: the part of the input that each tile sees, and the part of it to keep."""
    count = max(math.ceil((length - _TILE_OVERLAP) / (longest - _TILE_OVERLAP)), 1)
    side = math.ceil((length + (count - 1) * _TILE_OVERLAP) / count / _SIZE_STEP) * _SIZE_STEP
    starts = np.linspace(0, (length - side) // _SIZE_STEP, count).round().astype(int) * _SIZE_STEP
    seams = [0, *((starts[:-1] + side + starts[1:]) // 2).tolist(), length]
    for start, first, stop in zip(starts.tolist(), seams, seams[1:]):
        yield slice(start, start + side), slice(first - start, stop - start)
