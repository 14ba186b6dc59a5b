"""Reading checkpoints safely, so that a file can run no code beyond a short list of names."""

from __future__ import annotations

import collections
import importlib
import pickle
import types
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.logging import HistoryBuffer
from mmengine.optim.scheduler import OneCycleParamScheduler
from mmengine.utils import digit_version

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.mm.migrations import CHECKPOINT_FORMAT, migrate
from mmvtext_plugins.runtime.extras import needs_extra
from mmvtext_plugins.runtime.files import PathLike
from mmvtext_plugins.runtime.hub import download

# As a checkpoint's name, this stands for the weights that PP-OCR's models are built with.
PRETRAINED = "pretrained"
# The only attributes that mmengine's checkpoints name: log statistics, and a schedule's curve.
_ATTRIBUTES = {
    HistoryBuffer: ("min", "max", "mean", "current"),
    OneCycleParamScheduler: ("_annealing_cos", "_annealing_linear"),
}


def _listed_attribute(owner: Any, name: str) -> Any:
    """Get an attribute as ``getattr`` does, but only if it is listed in ``_ATTRIBUTES``."""
    if not isinstance(owner, type) or name not in _ATTRIBUTES.get(owner, ()):
        raise pickle.UnpicklingError(f"it asks for the attribute {name!r}")
    return getattr(owner, name)


def _allowed_names() -> dict[str, Any]:
    allowed = {
        "builtins.getattr": _listed_attribute,
        **{f"{owner.__module__}.{owner.__name__}": owner for owner in _ATTRIBUTES},
        "numpy.ndarray": np.ndarray,
        "numpy.dtype": np.dtype,
    }
    for core in ("numpy.core", "numpy._core"):  # as NumPy 1 and NumPy 2 write them
        allowed[f"{core}.multiarray._reconstruct"] = np.empty(0).__reduce__()[0]
        allowed[f"{core}.multiarray.scalar"] = np.float64().__reduce__()[0]
    return allowed


class _ListedNamesOnly(pickle.Unpickler):
    """A restricted unpickler for torch before 2.6, whose ``weights_only`` takes no more names."""

    _OF_TORCH = ("_utils._rebuild_tensor_v2", "_utils._rebuild_parameter", "Size")

    def find_class(self, module: str, name: str) -> Any:
        full = f"{module.replace('__builtin__', 'builtins')}.{name}"
        allowed = {
            **_allowed_names(),
            "collections.OrderedDict": collections.OrderedDict,
            "collections.Counter": collections.Counter,
            "_codecs.encode": str.encode,
        }
        if full in allowed:
            return allowed[full]
        if full in (f"torch.{listed}" for listed in self._OF_TORCH):
            return getattr(importlib.import_module(module), name)
        raise pickle.UnpicklingError(f"it names {full}")


def read_checkpoint(filename: PathLike, map_location: Any = "cpu") -> Any:
    """Read a checkpoint, and convert it if an earlier release wrote it.

    Args:
        filename: The checkpoint's file.
        map_location: Where its tensors go, as in ``torch.load``.

    Returns:
        The checkpoint's dict, in today's format.
    """
    checkpoint = _unpickled(filename, map_location)
    if not isinstance(checkpoint, dict):
        raise InputError(f"{filename}: holds no named weights")
    if checkpoint.get("meta", {}).get("mmvtext_format", 1) > CHECKPOINT_FORMAT:
        raise InputError(f"{filename}: was written by a newer release; upgrade mmvtext-plugins")
    migrate(checkpoint)
    return checkpoint


def _unpickled(filename: PathLike, map_location: Any) -> Any:
    path = Path(filename).expanduser()
    if not path.is_file():
        raise InputError(f"{path}: no such checkpoint")
    try:
        if digit_version(torch.__version__)[:2] < (2, 6):
            listed: Any = types.ModuleType("listed_names_only")
            listed.Unpickler = _ListedNamesOnly
            listed.load = lambda file, **settings: _ListedNamesOnly(file, **settings).load()
            return torch.load(path, map_location, pickle_module=listed)
        dtypes = {type(np.dtype(code)) for code in "?bhilBHILefd"}
        names = [(value, name) for name, value in _allowed_names().items()]
        with torch.serialization.safe_globals([*names, *dtypes]):
            return torch.load(path, map_location, weights_only=True)
    except pickle.UnpicklingError as error:
        raise InputError(
            f"{path}: is damaged, or holds code as well as weights, and so is not loaded"
        ) from error
    except (RuntimeError, EOFError, OSError, KeyError, IndexError) as error:
        raise InputError(f"{path}: is not a readable checkpoint ({error})") from None


def load_backbone(backbone: torch.nn.Module, source: str) -> None:
    """Load pretrained weights into a backbone.

    Args:
        backbone: The module to load them into.
        source: A file, or a hub repository with a ``model.safetensors``.
    """
    with needs_extra("mm"):
        import safetensors.torch

    path = Path(source).expanduser()
    if not path.exists() and path.suffix not in (".pth", ".pt", ".safetensors"):
        path = download(source, "model.safetensors", "Download it, and give the file's path")
    if path.suffix != ".safetensors":
        checkpoint = read_checkpoint(path)
        saved = checkpoint.get("state_dict", checkpoint)
    else:
        try:
            saved = safetensors.torch.load_file(path)
        except (safetensors.SafetensorError, OSError) as error:
            raise InputError(f"{path}: is not a readable checkpoint ({error})") from None
    unfit = unfit_weights(backbone, saved)
    if unfit:
        raise InputError(f"{source}: has no weights that fit the backbone's {unfit[0]}")
    backbone.load_state_dict(saved, strict=False)


def unfit_weights(model: torch.nn.Module, saved: dict[str, Any], prefix: str = "") -> list[str]:
    """List the model's weights that a checkpoint lacks, or has in another shape.

    A module that takes a size from the checkpoint has a method ``shapes_for(saved, prefix)``.

    Args:
        model: The model.
        saved: The checkpoint's state dict.
        prefix: What the checkpoint's keys have before the model's names.

    Returns:
        The names of those weights.
    """
    shapes = {key: value.shape for key, value in model.state_dict().items()}
    for name, module in model.named_modules():
        if hasattr(module, "shapes_for"):
            own = module.shapes_for(saved, f"{prefix}{name}.")
            shapes.update((f"{name}.{key}", shape) for key, shape in own.items())
    return [
        key
        for key, shape in shapes.items()
        if getattr(saved.get(prefix + key), "shape", None) != shape
        and not key.endswith("num_batches_tracked")
    ]
