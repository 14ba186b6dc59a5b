"""Converting the checkpoints of earlier releases, so that today's networks give their outputs."""

from __future__ import annotations

import copy
import re
from collections import OrderedDict
from typing import Any, Dict, Iterator, NamedTuple

import torch

CHECKPOINT_FORMAT = 3

Checkpoint = Dict[str, Any]

_SHARED_KERNEL = re.compile(r"(.*backbone\.layers\.\d+\.)(recur|gate_recur)\.weight")
_UPPER_LSTM = re.compile(r"(.*encoder\.)lstm\.(\w+)_l([1-9]\d*)(_reverse)?")
# The buffers of our networks: those of batch normalisation, and of RARE's spline.
_BUFFER = re.compile(r".*\.(running_mean|running_var|num_batches_tracked|tps\.\w+)")


class _Weight(NamedTuple):
    """A tensor of the converted checkpoint.

    Attributes:
        source: The name of the saved tensor whose optimiser settings it takes.
        is_new: It is no copy of ``source``, and so has no optimiser state yet.
    """

    name: str
    value: torch.Tensor
    source: str
    is_new: bool = False


def migrate(checkpoint: Checkpoint) -> None:
    """Bring a checkpoint to today's format in place, with its optimiser state.

    Args:
        checkpoint: As MMEngine saves it, or the weights alone. One of another model is left as
            it is.
    """
    meta = checkpoint.get("meta", {})
    config = str(meta.get("cfg"))
    version = meta.get("mmvtext_format", 1)
    if version < 2 and "characters" in meta:
        _silence_unused_lstm(checkpoint["state_dict"], config)
    if version < 3:
        names = [str(name) for name in checkpoint.get("state_dict", checkpoint)]
        # A spotter's config only names its recogniser's, so the weights must tell as well.
        is_grcnn = any(name.endswith(".gate_recur.weight") for name in names)
        is_rare = any(name.endswith("decoder.moves") for name in names)
        if is_grcnn:
            _rewrite(checkpoint, _with_a_kernel_for_each_step)
        if is_grcnn or is_rare or "StackedLSTMEncoder" in config:
            _rewrite(checkpoint, _with_projections)


def _silence_unused_lstm(weights: dict[str, Any], config: str) -> None:
    """Set to zero the LSTM that the small CRNN of format 1 held but never used.

    Today's network adds that LSTM's output, and with zero weights it adds nothing.
    """
    if "crnn_small_mmvtext" in config or "ResidualLSTMEncoder" in config:
        for name, value in weights.items():
            if "encoder.lstm." in name:
                value.zero_()


def _with_a_kernel_for_each_step(weights: dict[str, Any]) -> Iterator[_Weight]:
    """Copy a GRCNN layer's recurrent kernels for each step. Before format 3 they were shared."""
    for name, value in weights.items():
        shared = _SHARED_KERNEL.fullmatch(name)
        if not shared:
            yield _Weight(name, value, name)
            continue
        layer, kind = shared.groups()
        step = 0
        while f"{layer}norms.{step}.0.weight" in weights:
            yield _Weight(f"{layer}{kind}.{step}.weight", value.clone(), name)
            step += 1


def _with_projections(weights: dict[str, Any]) -> Iterator[_Weight]:
    """Insert an identity projection between stacked LSTMs. Before format 3 there was none."""
    for name, value in weights.items():
        upper = _UPPER_LSTM.fullmatch(name)
        if not upper:
            yield _Weight(name, value, name)
            continue
        encoder, kind, depth, reverse = upper.groups(default="")
        layer = f"{encoder}upper.{int(depth) - 1}"
        if kind == "weight_ih" and not reverse:
            width = value.shape[1]
            yield _Weight(f"{layer}.projection.weight", torch.eye(width).to(value), name, True)
            yield _Weight(f"{layer}.projection.bias", value.new_zeros(width), name, True)
        yield _Weight(f"{layer}.lstm.{kind}_l0{reverse}", value, name)


def _rewrite(checkpoint: Checkpoint, convert: Any) -> None:
    weights = checkpoint.get("state_dict", checkpoint)
    converted = list(convert(OrderedDict(weights)))
    if "optimizer" in checkpoint:
        _renumber(checkpoint["optimizer"], list(weights), converted)
    weights.clear()
    weights.update((weight.name, weight.value) for weight in converted)


def _renumber(optimizer: dict[str, Any], saved_names: list[str], converted: list[_Weight]) -> None:
    """Renumber the optimiser's state, which knows a parameter only by its place in the model."""
    parameters = [name for name in saved_names if not _BUFFER.fullmatch(name)]
    groups = optimizer.get("param_groups", ())
    group_of = {number: group for group in groups for number in group["params"]}
    if len(group_of) != len(parameters):  # it trains only a part of the model
        return
    saved_number = {name: number for number, name in enumerate(parameters)}
    state: dict[int, Any] = {}
    settings = []
    for number, weight in enumerate(w for w in converted if w.source in saved_number):
        saved = saved_number[weight.source]
        settings.append({**group_of[saved], "params": [number]})
        if saved in optimizer["state"] and not weight.is_new:
            state[number] = copy.deepcopy(optimizer["state"][saved])
    # MMEngine makes either one group, or with ``paramwise_cfg`` one for each parameter.
    if len(groups) == 1:
        settings = [{**groups[0], "params": list(range(len(settings)))}]
    optimizer.update(state=state, param_groups=settings)
