"""Adding the caption map to a fine-tuned detector's ONNX graph, and removing it again."""

from __future__ import annotations

from typing import Any

import numpy as np

_PREFIX = "mmvtext_caption_"
# The head enlarges the neck's features twice, each time to double the size.
FEATURE_STRIDE = 4


def add_caption_output(model: Any, features: str, weight: np.ndarray, bias: np.ndarray) -> None:
    """Make a detector output two maps: the probability of text, and that of a caption.

    Args:
        model: The detector's ``ModelProto``, which is changed in place.
        features: The name of the value that the caption's 1 x 1 convolution reads.
        weight, bias: The weights of that convolution.
    """
    from onnx import helper, numpy_helper

    def own(*names: str) -> list[str]:
        return [_PREFIX + name for name in names]

    graph, (text,) = model.graph, model.graph.output
    scales = np.array([1, 1, FEATURE_STRIDE, FEATURE_STRIDE], np.float32)
    stored = weight, bias, np.empty(0, np.float32), scales
    graph.initializer.extend(
        map(numpy_helper.from_array, stored, own("weight", "bias", "roi", "scales"))
    )
    nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    graph.node.extend(
        [
            helper.make_node("Conv", [features, *own("weight", "bias")], own("logits")),
            helper.make_node("Sigmoid", own("logits"), own("small")),
            helper.make_node("Resize", own("small", "roi", "scales"), own("map"), **nearest),
            helper.make_node("Concat", [text.name, *own("map")], own("maps"), axis=1),
        ]
    )
    _set_output(model, _PREFIX + "maps", channels=2)


def take_caption_output(model: Any) -> tuple[np.ndarray, np.ndarray] | None:
    """Remove the nodes that :func:`add_caption_output` added.

    Args:
        model: The detector's ``ModelProto``, which is changed in place.

    Returns:
        The weight and the bias of the caption's convolution, or None if the model had none.
    """
    from onnx import numpy_helper

    graph = model.graph
    added = [tensor for tensor in graph.initializer if tensor.name.startswith(_PREFIX)]
    if not added:
        return None
    weight, bias = (numpy_helper.to_array(tensor).copy() for tensor in added[:2])
    _set_output(model, graph.node[-1].input[0], channels=1)
    del graph.node[-sum(node.output[0].startswith(_PREFIX) for node in graph.node) :]
    del graph.initializer[-len(added) :]
    return weight, bias


def _set_output(model: Any, name: str, channels: int) -> None:
    from onnx import TensorProto, helper

    shape = [None, channels, None, None]
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
