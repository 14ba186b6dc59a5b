"""Running an ONNX graph node by node in torch, with its weights as parameters."""

from __future__ import annotations

import copy
from pathlib import Path
from typing import Any, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.mm.models.onnx_graph.nodes import Node, simplified
from mmvtext_plugins.mm.models.onnx_graph.operators import OPERATORS
from mmvtext_plugins.runtime.extras import needs_extra

# The inputs of each operator that hold learnt weights. Batch normalisation's later two do not.
_WEIGHT_INPUTS = {
    "Add": (0, 1),
    "BatchNormalization": (1, 2),
    "Conv": (1, 2),
    "ConvTranspose": (1, 2),
    "LayerNormalization": (1, 2),
    "MatMul": (0, 1),
    "Mul": (0, 1),
    "Reshape": (0,),
}


def read_onnx(path: Path) -> Any:
    """Read an ONNX file.

    Args:
        path: The file.

    Returns:
        Its ``ModelProto``.
    """
    with needs_extra("pretrained"):
        import onnx
        from google.protobuf.message import DecodeError
    try:
        model = onnx.load(str(path))
    except DecodeError as error:
        raise InputError(f"{path}: is not an ONNX model ({error})") from None
    if not model.graph.node:
        raise InputError(f"{path}: is not an ONNX model (it has no nodes)")
    return model


class OnnxGraph(nn.Module):
    """A trainable torch module that runs an ONNX model with one input and one output.

    Args:
        model: An ONNX ``ModelProto``.
        source: What to call the model in a message.

    Attributes:
        nodes: The operators, in the order in which they run.
        weights: The learnt tensors in order of first use, so that a checkpoint does not depend on
            the names that an exporter gave them.
    """

    def __init__(self, model: Any, source: object) -> None:
        from onnx import numpy_helper

        super().__init__()
        self._model, self._source = model, source
        stored = {name: numpy_helper.to_array(tensor) for name, tensor in _stored_tensors(model)}
        self._input = next(value.name for value in model.graph.input if value.name not in stored)
        self.nodes = simplified(list(_nodes_of(model)), stored)
        lacking = sorted({node.operator for node in self.nodes} - OPERATORS.keys())
        if lacking:
            raise InputError(
                f"{source}: uses the ONNX operator {', '.join(lacking)}, which this package "
                "cannot run in torch. `mmvtext spot` can still run the model"
            )
        self._weight_names = list(dict.fromkeys(_weight_names(self.nodes, stored)))
        self.weights = nn.ParameterList(
            nn.Parameter(torch.tensor(stored[name])) for name in self._weight_names
        )
        # Whole numbers are shapes and axes, and stay on the CPU. The rest move with the module.
        self._integers: dict[str, Tensor | None] = {"": None}
        self._buffer_names: dict[str, str] = {}
        for name in sorted(stored.keys() - set(self._weight_names)):
            tensor = torch.tensor(stored[name])
            if tensor.is_floating_point():
                self._buffer_names[name] = f"constant{len(self._buffer_names)}"
                self.register_buffer(self._buffer_names[name], tensor, persistent=False)
            else:
                self._integers[name] = tensor
        self._last_use = {name: i for i, node in enumerate(self.nodes) for name in node.inputs}

    def forward(self, x: Tensor, outputs: Sequence[str] = ()) -> list[Tensor]:
        """Run the graph, and return the values named in ``outputs``, or else its own output."""
        outputs = outputs or [self.nodes[-1].output]
        values: dict[str, Any] = {self._input: x, **self._integers}
        values.update(zip(self._weight_names, self.weights))
        values.update((name, getattr(self, own)) for name, own in self._buffer_names.items())
        last = max(index for index, node in enumerate(self.nodes) if node.output in outputs)
        for index, node in enumerate(self.nodes[: last + 1]):
            values[node.output] = self._run(node, [values[name] for name in node.inputs])
            for name in set(node.inputs).difference(outputs):
                if self._last_use[name] == index:
                    del values[name]
        return [values[name] for name in outputs]

    def _run(self, node: Node, inputs: list[Any]) -> Tensor:
        try:
            return OPERATORS[node.operator](*inputs, **node.attributes)
        except (NotImplementedError, TypeError) as error:  # a mode or an attribute that we lack
            raise InputError(
                f"{self._source}: uses the ONNX operator {node.operator} in a way that this "
                f"package cannot run in torch ({error})"
            ) from None

    def freeze_first(self, convolutions: int) -> None:
        """Freeze the weights of the first ``convolutions`` layers, so that training skips them."""
        weight_of = dict(zip(self._weight_names, self.weights))
        for node in self.nodes:
            convolutions -= node.operator == "Conv"
            if convolutions < 0:
                return
            for name in weight_of.keys() & node.inputs:
                weight_of[name].requires_grad_(False)

    def freeze_last(self) -> None:
        """Freeze the weights of the last layer: its matrix, and whatever follows that."""
        for weights in reversed(self.weights):
            weights.requires_grad_(False)
            if weights.ndim > 1:
                return

    def as_built(self) -> OnnxGraph:
        """Return a new module with the file's weights, whatever was trained or loaded since."""
        return OnnxGraph(self._model, self._source)

    def to_onnx(self) -> Any:
        """Return a copy of the original ``ModelProto`` with the current weights."""
        from onnx import numpy_helper

        model, weight_of = copy.deepcopy(self._model), dict(zip(self._weight_names, self.weights))
        for name, tensor in _stored_tensors(model):
            if name in weight_of:
                values = weight_of[name].detach().float().cpu().numpy()
                tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
        return model


def _stored_tensors(model: Any) -> Iterator[tuple[str, Any]]:
    """Yield the model's named tensors. Older exports hold them in ``Constant`` nodes."""
    for tensor in model.graph.initializer:
        yield tensor.name, tensor
    for node in filter(_is_stored_tensor, model.graph.node):
        yield node.output[0], node.attribute[0].t


def _is_stored_tensor(node: Any) -> bool:
    return bool(node.op_type == "Constant" and node.attribute[0].name == "value")


def _nodes_of(model: Any) -> Iterator[Node]:
    from onnx.helper import get_attribute_value

    for node in model.graph.node:
        if not _is_stored_tensor(node):
            values = {given.name: get_attribute_value(given) for given in node.attribute}
            attributes = {k: v.decode() if isinstance(v, bytes) else v for k, v in values.items()}
            yield Node(node.op_type, tuple(node.input), node.output[0], attributes)


def _weight_names(nodes: Sequence[Node], stored: dict[str, np.ndarray]) -> Iterator[str]:
    """Yield the names of the trainable tensors.

    A scalar is part of a formula, such as attention's scale, and is not trained.
    """
    for node in nodes:
        for position, name in enumerate(node.inputs):
            if position in _WEIGHT_INPUTS.get(node.operator, ()) and name in stored:
                tensor = stored[name]
                if tensor.dtype == np.float32 and (tensor.size > 1 or tensor.ndim > 1):
                    yield name
