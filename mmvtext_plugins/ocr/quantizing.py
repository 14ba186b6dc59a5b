"""Post-training quantisation of the convolutions of an OpenVINO graph to 8 bits."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

import numpy as np

from mmvtext_plugins.ocr.rewriting import constant_of
from mmvtext_plugins.ocr.runtimes import compile_for_openvino, import_openvino

# Weights get seven bits: without VNNI, the sum of two 8-bit products overflows.
_WEIGHT_LIMIT = 63
# Blends one range for the whole tensor (0) with a range per channel (1). A higher value loses less
# to rounding, and clips more on pictures that are unlike the calibration's.
_PER_CHANNEL = 0.4
# Real pictures give larger activations than synthetic ones, so each range is widened by this
# factor.
_HEADROOM = 1.3
# A convolution with a smaller input only weights channels. It is cheap and needs its precision.
_LEAST_PIXELS = 16
_LEVELS = 256
_GEOMETRY = "strides", "pads_begin", "pads_end", "dilations", "auto_pad"


class _Activations(NamedTuple):
    """The range, which includes 0, and the mean of each channel of a convolution's input."""

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    pixels: int


def quantize(model: Any, batches: Sequence[np.ndarray], exact_layers: int) -> None:
    """Quantise the inputs and weights of a model's convolutions, in place.

    Args:
        model: An OpenVINO model.
        batches: Calibration inputs of one shape, which show the range of each activation.
        exact_layers: How many of the first convolutions to leave as they are.
    """
    convolutions = [
        node
        for node in model.get_ordered_ops()
        if node.get_type_name() == "Convolution" and constant_of(node, 1) is not None
    ][exact_layers:]
    for node, seen in zip(convolutions, _observe(model, convolutions, batches)):
        if seen.pixels >= _LEAST_PIXELS:
            node.output(0).replace(_quantized(node, seen).output(0))
    model.validate_nodes_and_infer_types()


def _observe(model: Any, nodes: Sequence[Any], batches: Sequence[np.ndarray]) -> list[_Activations]:
    probe = type(model)([node.input_value(0) for node in nodes], model.get_parameters()).clone()
    request = compile_for_openvino(probe).create_infer_request()
    seen: list[list[list[np.ndarray]]] = [[] for _ in nodes]
    for batch in batches:
        outputs = request.infer([batch], share_outputs=True).to_tuple()
        for own, output in zip(seen, outputs):
            own.append([measure(output, (0, 2, 3)) for measure in (np.min, np.max, np.mean)])
    return [
        _Activations(lows.min(0, initial=0), highs.max(0, initial=0), means.mean(0), one[0, 0].size)
        for (lows, highs, means), one in zip((np.swapaxes(own, 0, 1) for own in seen), outputs)
    ]


def _quantized(node: Any, seen: _Activations) -> Any:
    """Build the quantised version of a convolution, with a bias that corrects its mean."""
    operations, weights = import_openvino().opset10, node.input_value(1).get_node().get_data()
    # Padding adds zeros, so only a kernel of one pixel can have its input's zero at another level.
    signed = weights.shape[2:] != (1, 1) and seen.low.min() < 0
    span = 2 * np.maximum(seen.high, -seen.low) if signed else seen.high - seen.low
    shared = span**_PER_CHANNEL * span.max() ** (1 - _PER_CHANNEL)
    step = _HEADROOM * np.maximum(shared, 1e-3 * span.max() + 1e-9) / (_LEVELS - 1)
    zero = np.rint(-seen.low / (span + 1e-9) * (_LEVELS - 1)) * (not signed)
    least = np.float32(-_LEVELS // 2 if signed else 0)
    most = np.float32(least + _LEVELS - 1)
    limits = (_by_channel((level - zero) * step) for level in (least, most))
    levels = operations.fake_quantize(node.input_value(0), *limits, least, most, _LEVELS)

    exact = weights * _by_channel(step)
    unit = (np.abs(exact).max((1, 2, 3), keepdims=True) / _WEIGHT_LIMIT + 1e-20).astype(np.float32)
    whole = np.rint(exact / unit)
    kernel = operations.convert(operations.constant(whole.astype(np.int8)), "f32")
    geometry = (node.get_attributes()[name] for name in _GEOMETRY)
    sums = operations.convolution(levels, operations.multiply(kernel, unit), *geometry)

    mean_level = seen.mean / step
    bias = exact.sum((2, 3)) @ mean_level - (whole * unit).sum((2, 3)) @ (mean_level + zero)
    return operations.add(sums, _by_channel(bias))


def _by_channel(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32).reshape(1, -1, 1, 1)
