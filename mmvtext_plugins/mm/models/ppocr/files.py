"""Opening PP-OCR's ONNX files for training, and the metadata that they carry."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Mapping

from mmvtext_plugins.mm.models.onnx_graph import read_onnx
from mmvtext_plugins.ocr.model_files import chosen_source, find_model_file
from mmvtext_plugins.runtime.extras import needs_extra


def open_model(source: str | None, kind: str) -> tuple[Path, Any]:
    """Find and read one of PP-OCR's networks.

    Args:
        source: A folder or two hub repositories, as for ``spot --models``, or None for the default.
        kind: ``det`` or ``rec``.

    Returns:
        The file's path and its ``ModelProto``.
    """
    with needs_extra("pretrained"):
        path = find_model_file(chosen_source(source), kind)
    return path, read_onnx(path)


def metadata_in(model: Any) -> dict[str, str]:
    """Return the metadata of a ``ModelProto`` as a dict."""
    return {entry.key: entry.value for entry in model.metadata_props}


def add_metadata(model: Any, metadata: Mapping[str, str]) -> None:
    """Add metadata to an ONNX model, and keep what it has under other keys.

    Args:
        model: The ``ModelProto``, which is changed in place.
        metadata: The keys and values to set.
    """
    from onnx.helper import set_model_props

    set_model_props(model, {**metadata_in(model), **metadata})
