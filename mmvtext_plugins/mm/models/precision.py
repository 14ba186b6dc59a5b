"""Choosing between bf16 and float32."""

from __future__ import annotations

import contextlib
from typing import Any, ContextManager

import torch

from mmvtext_plugins.core.errors import InputError


def check_precision(precision: str) -> None:
    """Raise an InputError unless ``precision`` is ``auto``, ``bf16`` or ``float32``."""
    if precision not in ("auto", "bf16", "float32"):
        raise InputError(f"model.precision is auto, bf16 or float32, not {precision!r}")


def has_native_bf16(device: torch.device) -> bool:
    """Return whether ``device`` computes in bf16. Emulated bf16 is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    supported = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)
    return device.type == "cpu" and bool(
        supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


def uses_bf16(precision: str, device: torch.device) -> bool:
    """Decide whether a model runs in bf16.

    Args:
        precision: The model's setting: ``auto``, ``bf16`` or ``float32``.
        device: The device that the model is on.

    Returns:
        True for ``bf16``, and for ``auto`` on hardware that has bf16.
    """
    return has_native_bf16(device) if precision == "auto" else precision == "bf16"


def mixed_precision(precision: str, device: torch.device) -> ContextManager[Any]:
    """Return a context in which a network with float32 weights computes in a given precision.

    Args:
        precision: ``auto``, ``bf16`` or ``float32``.
        device: The device that the network is on.

    Returns:
        An autocast context for bf16, and otherwise one that does nothing.
    """
    if uses_bf16(precision, device):
        return torch.autocast(device.type, torch.bfloat16)
    return contextlib.nullcontext()
