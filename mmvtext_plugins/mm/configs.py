"""Reading a config that a user names."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mmengine.config import Config

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.runtime.files import PathLike


def read_config(path: PathLike, options: dict[str, Any] | None = None) -> Config:
    """Read a config file.

    Args:
        path: The file, or a config of an installed OpenMMLab package, named as in ``_base_``:
            ``mmocr::textrecog/crnn/crnn_mini-vgg_5e_mj.py``.
        options: Settings to change, as in ``--cfg-options``.

    Returns:
        The config, with its bases and ``options`` merged in.
    """
    file = _locate(str(path))
    if not file.is_file() or file.suffix != ".py":
        raise InputError(f"{path}: no such config")
    config = Config.fromfile(str(file))
    config.merge_from_dict(options or {})
    return config


def _locate(name: str) -> Path:
    """Find a config's file. MMEngine's ``get_config`` would install a missing package unasked."""
    package, separator, inside = name.partition("::")
    if not separator or not package.isidentifier():
        return Path(name)
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise InputError(f"{name}: the package {package!r} is not installed")
    return Path(spec.origin).parent / ".mim" / "configs" / inside
