"""Learning rates for a network whose batch normalisation is folded into its convolutions."""

from __future__ import annotations

from typing import Any

from mmocr.registry import OPTIM_WRAPPER_CONSTRUCTORS, OPTIM_WRAPPERS, OPTIMIZERS
from torch import Tensor, nn

from mmvtext_plugins.core.errors import InputError

# A tensor whose root mean square is the first gets the optimiser's own rate. One near zero must
# still be able to move, and a new layer, which starts at zero, has the furthest to go.
_USUAL_SIZE, _LEAST_SIZE, _SIZE_OF_A_NEW_LAYER = 0.1, 0.01, 5.0


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class RelativeRateConstructor:
    """An optimiser constructor that makes each tensor's learning rate proportional to its size.

    The size is the root mean square of its weights. Folding batch normalisation into convolutions
    leaves some layers with weights a hundred times as large as those of others. Adam moves every
    weight equally far, so any single rate would ruin the small weights or leave the large ones
    untrained.

    Args:
        optim_wrapper_cfg: The config's ``optim_wrapper``.
        paramwise_cfg: Must be empty. MMEngine passes it to every constructor.
    """

    def __init__(self, optim_wrapper_cfg: dict[str, Any], paramwise_cfg: Any = None) -> None:
        if paramwise_cfg:
            raise InputError("RelativeRateConstructor sets each rate, and takes no paramwise_cfg")
        self._wrapper = {"type": "OptimWrapper", **optim_wrapper_cfg}

    def __call__(self, model: nn.Module) -> Any:
        settings = self._wrapper["optimizer"]
        groups = [
            {"params": [weights], "lr": settings["lr"] * _size(weights) / _USUAL_SIZE}
            for weights in model.parameters()
            if weights.requires_grad
        ]
        optimizer = OPTIMIZERS.build({**settings, "params": groups})
        return OPTIM_WRAPPERS.build({**self._wrapper, "optimizer": optimizer})


def _size(weights: Tensor) -> float:
    size = weights.detach().square().mean().sqrt().item()
    return max(size, _LEAST_SIZE) if size else _SIZE_OF_A_NEW_LAYER
