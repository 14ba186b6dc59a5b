"""Formats that we only write: MOTChallenge, and MMOCR's own annotations."""

from __future__ import annotations

from typing import Any, Iterable, Iterator

import msgspec
import numpy as np

from mmvtext_plugins.core.geometry import reading_order, upright_bounds
from mmvtext_plugins.core.labels import frame_text, unreadable_rows
from mmvtext_plugins.core.table import TextTable

# As MMOCR's dataset preparer writes it. Its ConcatDataset joins only datasets that agree on this.
MMOCR_METAINFO: dict[str, dict[str, Any]] = {
    "textdet": {
        "dataset_type": "TextDetDataset",
        "task_name": "textdet",
        "category": [{"id": 0, "name": "text"}],
    },
    "textrecog": {"dataset_type": "TextRecogDataset", "task_name": "textrecog"},
}


def write_mot(table: TextTable) -> bytes:
    """Return one video's ``table`` in MOTChallenge's format.

    The seventh value is a result's score. For ground truth it is 1, or 0 for a box to ignore.
    """
    bounds = upright_bounds(table.quad)
    bounds[:, 2:] -= bounds[:, :2]
    flag = np.where(np.isnan(table.score), ~unreadable_rows(table), table.score)
    rows = zip(table.frame.tolist(), table.track.tolist(), bounds.round(2).tolist(), flag.tolist())
    return "".join(
        f"{frame + 1},{track},{x:.10g},{y:.10g},{width:.10g},{height:.10g},{value:g},1,1\n"
        for frame, track, (x, y, width, height), value in rows
    ).encode()


def mmocr_instances(rows: TextTable) -> list[dict[str, Any]]:
    """Return the boxes ``rows`` as the ``instances`` of an MMOCR detection sample."""
    quads = reading_order(rows.quad)
    columns = (
        quads.reshape(-1, 8).tolist(),
        upright_bounds(quads).tolist(),
        frame_text(rows),
        unreadable_rows(rows).tolist(),
    )
    return [
        {"polygon": quad, "bbox": box, "bbox_label": 0, "text": text, "ignore": ignore}
        for quad, box, text, ignore in zip(*columns)
    ]


def mmocr_frames(
    table: TextTable, size: tuple[int, int], photo: str | None = None
) -> Iterator[dict[str, Any]]:
    """Make an MMOCR detection sample for each labelled frame.

    Args:
        table: One video's labels.
        size: The width and height of its frames.
        photo: The image's path, for a photograph. A video gets the paths of ``mmvtext extract``.

    Yields:
        The samples, in frame order.
    """
    folder, instances = "/".join(filter(None, (table.scenario, table.name))), mmocr_instances(table)
    for frame, rows in table.frame_slices():
        yield {
            "img_path": photo or f"{folder}/{frame + 1}.jpg",
            "width": size[0],
            "height": size[1],
            "instances": instances[rows],
        }


def write_mmocr(task: str, samples: Iterable[dict[str, Any]]) -> bytes:
    """Return MMOCR's annotation file of ``samples`` for ``task``: ``textdet`` or ``textrecog``."""
    encoded = [msgspec.Raw(msgspec.json.encode(sample)) for sample in samples]
    return msgspec.json.encode({"metainfo": MMOCR_METAINFO[task], "data_list": encoded})
