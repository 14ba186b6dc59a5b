"""The ONNX operators that PP-OCR's networks use, as torch functions.

Each takes a node's inputs in order, then its attributes by name. What was an attribute in an older
opset and is an input in a newer one, such as ``axes``, may come either way.
"""

from __future__ import annotations

import math
from typing import Any, Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

_DTYPES = {1: torch.float32, 6: torch.int32, 7: torch.int64, 9: torch.bool, 11: torch.float64}


def _listed(values: Any) -> list[Any]:
    return values.flatten().tolist() if torch.is_tensor(values) else list(values)


def _padded(
    x: Tensor,
    window: Sequence[int],
    strides: Sequence[int],
    pads: Sequence[int],
    auto_pad: str,
    value: float = 0,
) -> tuple[Tensor, list[int]]:
    """Apply uneven padding, and return the input with the even padding that torch is to add."""
    if auto_pad.startswith("SAME"):
        totals = [
            max((math.ceil(size / stride) - 1) * stride + extent - size, 0)
            for size, stride, extent in zip(x.shape[2:], strides, window)
        ]
        less, more = [total // 2 for total in totals], [(total + 1) // 2 for total in totals]
        pads = less + more if auto_pad == "SAME_UPPER" else more + less
    top, left, bottom, right = pads
    if (top, left) == (bottom, right):
        return x, [top, left]
    return functional.pad(x, (left, right, top, bottom), value=value), [0, 0]


def _conv(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    strides: Sequence[int] = (1, 1),
    pads: Sequence[int] = (0, 0, 0, 0),
    dilations: Sequence[int] = (1, 1),
    group: int = 1,
    auto_pad: str = "",
    kernel_shape: Sequence[int] = (),
) -> Tensor:
    window = [(size - 1) * step + 1 for size, step in zip(weight.shape[2:], dilations)]
    x, padding = _padded(x, window, strides, pads, auto_pad)
    bias = None if bias is None else bias.flatten()
    return functional.conv2d(x, weight, bias, strides, padding, dilations, group)


def _conv_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    strides: Sequence[int] = (1, 1),
    pads: Sequence[int] = (0, 0, 0, 0),
    dilations: Sequence[int] = (1, 1),
    group: int = 1,
    kernel_shape: Sequence[int] = (),
) -> Tensor:
    bias = None if bias is None else bias.flatten()
    whole = functional.conv_transpose2d(x, weight, bias, strides, 0, 0, group, dilations)
    top, left, bottom, right = pads
    return whole[..., top : -bottom or None, left : -right or None]


def _max_pool(
    x: Tensor,
    *,
    kernel_shape: tuple[int, ...],
    strides: tuple[int, ...] = (1, 1),
    pads: tuple[int, ...] = (0, 0, 0, 0),
    auto_pad: str = "",
    ceil_mode: int = 0,
) -> Tensor:
    x, padding = _padded(x, kernel_shape, strides, pads, auto_pad, -math.inf)
    return functional.max_pool2d(x, kernel_shape, strides, padding, ceil_mode=bool(ceil_mode))


def _average_pool(
    x: Tensor,
    *,
    kernel_shape: tuple[int, ...],
    strides: tuple[int, ...] = (1, 1),
    pads: tuple[int, ...] = (0, 0, 0, 0),
    ceil_mode: int = 0,
    count_include_pad: int = 0,
) -> Tensor:
    if list(pads[:2]) != list(pads[2:]):
        raise NotImplementedError("with uneven padding")
    return functional.avg_pool2d(
        x, kernel_shape, strides, pads[:2], bool(ceil_mode), bool(count_include_pad)
    )


def _batch_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0,
    training_mode: int = 0,
) -> Tensor:
    """Normalise by the stored statistics, in training too. A small batch's own are too noisy."""
    return functional.batch_norm(x, mean, variance, scale, bias, eps=epsilon)


def _layer_normalization(
    x: Tensor, scale: Tensor, bias: Tensor | None = None, *, axis: int = -1, epsilon: float = 1e-5
) -> Tensor:
    return functional.layer_norm(x, x.shape[axis:], scale, bias, epsilon)


def _resize(
    x: Tensor,
    roi: Tensor | None = None,
    scales: Tensor | None = None,
    sizes: Tensor | None = None,
    *,
    mode: str = "nearest",
    coordinate_transformation_mode: str = "half_pixel",
    nearest_mode: str = "round_prefer_floor",
) -> Tensor:
    if (mode, coordinate_transformation_mode, nearest_mode) != ("nearest", "asymmetric", "floor"):
        raise NotImplementedError(f"in mode {mode}, {coordinate_transformation_mode}")
    if sizes is not None:
        return functional.interpolate(x, _listed(sizes)[2:])
    return functional.interpolate(x, scale_factor=_listed(scales)[2:])


def _hard_sigmoid(x: Tensor, *, alpha: float = 0.2, beta: float = 0.5) -> Tensor:
    return (x * alpha + beta).clamp(0, 1)


def _clip(x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    return x.clamp(*(None if bound is None else float(bound) for bound in (min, max)))


def _divide(a: Tensor, b: Tensor) -> Tensor:
    return a / b if a.is_floating_point() else torch.div(a, b, rounding_mode="trunc")


def _reduce_mean(x: Tensor, axes: Any = None, *, keepdims: int = 1) -> Tensor:
    return x.mean(_listed(range(x.ndim) if axes is None else axes), bool(keepdims))


def _softmax(x: Tensor, *, axis: int = -1) -> Tensor:
    if axis not in (-1, x.ndim - 1):  # its meaning changed with opset 13
        raise NotImplementedError("over another axis than the last")
    return x.softmax(-1)


def _reshape(x: Tensor, shape: Tensor, *, allowzero: int = 0) -> Tensor:
    sizes = enumerate(_listed(shape))
    return x.reshape([size if size or allowzero else x.shape[axis] for axis, size in sizes])


def _slice(x: Tensor, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Tensor:
    starts, index = _listed(starts), [slice(None)] * x.ndim
    axes = range(len(starts)) if axes is None else _listed(axes)
    steps = [1] * len(starts) if steps is None else _listed(steps)
    for axis, *bounds in zip(axes, starts, _listed(ends), steps):
        index[axis] = slice(*bounds)
    return x[tuple(index)]


def _squeeze(x: Tensor, axes: Any = None) -> Tensor:
    if axes is None:
        return x.squeeze()
    dropped = {axis % x.ndim for axis in _listed(axes)}
    return x.reshape([size for axis, size in enumerate(x.shape) if axis not in dropped])


def _unsqueeze(x: Tensor, axes: Any) -> Tensor:
    added = _listed(axes)
    for axis in sorted(axis % (x.ndim + len(added)) for axis in added):
        x = x.unsqueeze(axis)
    return x


def _gather(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    taken = x.index_select(axis, indices.flatten().to(x.device) % x.shape[axis])
    return taken.reshape([*x.shape[:axis], *indices.shape, *x.shape[axis:][1:]])


OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": torch.add,
    "AveragePool": _average_pool,
    "BatchNormalization": _batch_normalization,
    "Cast": lambda x, *, to: x.to(_DTYPES[to]),
    "Clip": _clip,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "Div": _divide,
    "Erf": torch.erf,
    "Flatten": lambda x, *, axis=1: x.reshape(math.prod(x.shape[:axis]), -1),
    "Gather": _gather,
    "Gelu": lambda x, *, approximate="none": functional.gelu(x, approximate=approximate),
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdim=True),
    "HardSigmoid": _hard_sigmoid,
    "HardSwish": functional.hardswish,
    "LayerNormalization": _layer_normalization,
    "MatMul": torch.matmul,
    "MaxPool": _max_pool,
    "Mul": torch.mul,
    "Pow": torch.pow,
    "ReduceMean": _reduce_mean,
    "Relu": torch.relu,
    "Reshape": _reshape,
    "Resize": _resize,
    "Shape": lambda x: torch.tensor(x.shape),
    "Sigmoid": torch.sigmoid,
    "Slice": _slice,
    "Softmax": _softmax,
    "Sqrt": torch.sqrt,
    "Squeeze": _squeeze,
    "Sub": torch.sub,
    "Tanh": torch.tanh,
    "Transpose": lambda x, *, perm: x.permute(perm),
    "Unsqueeze": _unsqueeze,
}
