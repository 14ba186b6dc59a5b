"""An ONNX graph as a plain list of nodes, and fusing its nodes so that torch runs it faster."""

from __future__ import annotations

import math
from collections import Counter
from typing import Any, Mapping, NamedTuple, Sequence

import numpy as np

# GELU as exporters spell it: x * (erf(x / sqrt 2) + 1) * 0.5. Each with its constant, if any.
_GELU = ("Div", math.sqrt(2)), ("Erf", None), ("Add", 1), ("Mul", None), ("Mul", 0.5)


class Node(NamedTuple):
    """One operator with one output. An input that is left out has the name ``""``."""

    operator: str
    inputs: tuple[str, ...]
    output: str
    attributes: dict[str, Any]


def simplified(nodes: Sequence[Node], constants: Mapping[str, np.ndarray]) -> list[Node]:
    """Remove identities, and fuse GELUs and biased convolutions, to save passes over memory.

    Args:
        nodes: The nodes in the order in which they run. The last one gives the graph's output.
        constants: The graph's stored tensors, by name.

    Returns:
        Nodes that compute the same function from the same constants.
    """
    nodes = _without_identities(nodes)
    uses = Counter(name for node in nodes for name in node.inputs)
    fused, index = [], 0
    while index < len(nodes):
        node, count = nodes[index], 1
        gelu, biased = nodes[index : index + len(_GELU)], nodes[index : index + 2]
        if _is_chain(gelu, uses) and _is_gelu(gelu, constants):
            node, count = Node("Gelu", node.inputs[:1], gelu[-1].output, {}), len(gelu)
        elif _is_chain(biased, uses) and _is_biased_convolution(biased, constants):
            inputs = (*node.inputs, biased[1].inputs[1])
            node, count = node._replace(inputs=inputs, output=biased[1].output), 2
        fused.append(node)
        index += count
    return fused


def _without_identities(nodes: Sequence[Node]) -> list[Node]:
    original: dict[str, str] = {}
    kept = []
    for node in nodes:
        inputs = tuple(original.get(name, name) for name in node.inputs)
        if node.operator == "Identity":
            original[node.output] = inputs[0]
        else:
            kept.append(node._replace(inputs=inputs))
    return kept


def _is_chain(nodes: Sequence[Node], uses: Counter[str]) -> bool:
    """Whether each node feeds the next, and nothing else."""
    return all(a.output in b.inputs and uses[a.output] == 1 for a, b in zip(nodes, nodes[1:]))


def _is_gelu(chain: Sequence[Node], constants: Mapping[str, np.ndarray]) -> bool:
    if [node.operator for node in chain] != [operator for operator, _ in _GELU]:
        return False
    return chain[0].inputs[0] in chain[3].inputs and all(
        value is None or np.allclose(constants.get(node.inputs[1], np.nan), value)
        for node, (_, value) in zip(chain, _GELU)
    )


def _is_biased_convolution(chain: Sequence[Node], constants: Mapping[str, np.ndarray]) -> bool:
    if [node.operator for node in chain] != ["Conv", "Add"] or len(chain[0].inputs) != 2:
        return False
    weight, bias = (constants.get(node.inputs[1]) for node in chain)
    return weight is not None and bias is not None and bias.shape == (1, len(weight), 1, 1)
