"""Optimisations of an OpenVINO graph that give the same output in less time."""

from __future__ import annotations

from typing import Any

import numpy as np

from mmvtext_plugins.ocr.runtimes import import_openvino

_DB_HEAD = "Sigmoid", "Add", "ConvolutionBackpropData", "Relu", "Add", "ConvolutionBackpropData"


def rewrite(model: Any) -> None:
    """Apply every rewrite that fits ``model``, in place."""
    for node in model.get_ordered_ops():
        if node.get_type_name() == "Identity":  # PaddlePaddle's exporter leaves many
            node.output(0).replace(node.input_value(0))
        elif replacement := _head_at_low_resolution(node) or _gate_with_its_shortcut(node):
            node.output(0).replace(replacement.output(0))
    model.validate_nodes_and_infer_types()


def constant_of(node: Any, index: int) -> np.ndarray | None:
    """Return the value of input ``index`` of ``node``, or None if it is not a constant."""
    source = node.input_value(index).get_node()
    return source.get_data() if source.get_type_name() == "Constant" else None


def _head_at_low_resolution(last: Any) -> Any:
    """Replace the DB head's two transposed convolutions by 1 x 1 ones and a pixel shuffle.

    Maps of one channel waste the vector registers, so the original head takes a quarter of the
    time.
    """
    chain: list[Any] = []
    for name in _DB_HEAD:
        node = chain[-1].input_value(0).get_node() if chain else last
        if node.get_type_name() != name:
            return None
        chain.append(node)
    second_bias, second, first_bias, first = (constant_of(chain[at], 1) for at in (1, 2, 4, 5))
    if second_bias is None or second is None or first_bias is None or first is None:
        return None
    doubles = all(list(chain[at].get_attributes()["strides"]) == [2, 2] for at in (2, 5))
    if not (doubles and first.shape[2:] == (2, 2) and second.shape[1:] == (1, 2, 2)):
        return None
    # Channels are (row, column, feature) after the first, and the 4 x 4 pixels after both.
    widened = first.transpose(2, 3, 1, 0).reshape(-1, len(first))
    same = np.eye(2, dtype=np.float32)
    spread = np.einsum("ab,cd,fyx->aycxbdf", same, same, second[:, 0]).reshape(16, -1)
    operations = import_openvino().opset10

    def convolved(source: Any, weights: np.ndarray, bias: np.ndarray) -> Any:
        kernel = np.ascontiguousarray(weights[..., None, None])
        sums = operations.convolution(source, kernel, [1, 1], [0, 0], [0, 0], [1, 1])
        return operations.add(sums, np.resize(bias, (1, len(weights), 1, 1)))

    features = operations.relu(convolved(chain[-1].input_value(0), widened, first_bias))
    chances = operations.sigmoid(convolved(features, spread, second_bias))
    return operations.depth_to_space(chances, "blocks_first", 4)


def _gate_with_its_shortcut(node: Any) -> Any:
    """Replace ``x + x * gate`` by ``x * (gate + 1)``, which reads the features only once."""
    if node.get_type_name() != "Add":
        return None
    shortcut, product = node.input_value(0), node.input_value(1).get_node()
    if product.get_type_name() != "Multiply" or product.input_value(0) != shortcut:
        return None
    operations = import_openvino().opset10
    return operations.multiply(shortcut, operations.add(product.input_value(1), np.float32(1)))
