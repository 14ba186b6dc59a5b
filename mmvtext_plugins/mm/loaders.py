"""Adapting the data loaders of any config to the machine and to our datasets."""

from __future__ import annotations

import os
from typing import Any

from mmengine.device import get_device
from mmengine.runner import Runner
from mmocr.registry import DATA_SAMPLERS, DATASETS

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.mm.datasets import (
    MMVTextClipDataset,
    MMVTextDataset,
    MMVTextRecogDataset,
    PretrainingLines,
    VideoSampler,
)
from mmvtext_plugins.runtime.parallel import usable_cores

AUTO = "auto"
# More workers than this hold memory and seldom add speed. In a test, each decodes every frame.
_MOST_WORKERS, _MOST_WORKERS_ON_ONE_VIDEO = 12, 4
# Without a GPU the network needs the cores, and loading is a small part of the work.
_CPU_CORES_FOR_A_WORKER = 4
# A CPU gains little from a batch of whole frames, and with a large network it is slower.
_GPU_TEST_BATCH = 8


def fit_every_loader() -> None:
    """Make MMEngine's runner pass each loader's config through :func:`fitted_loader`."""
    build = Runner.build_dataloader

    def build_dataloader(dataloader: Any, *arguments: Any, **settings: Any) -> Any:
        loader = fitted_loader(dataloader) if isinstance(dataloader, dict) else dataloader
        return build(loader, *arguments, **settings)

    Runner.build_dataloader = staticmethod(build_dataloader)


def loader_workers() -> int:
    """Return the number of loader workers for each training process on this machine."""
    cores = usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    spare = cores // _CPU_CORES_FOR_A_WORKER if get_device() == "cpu" else max(cores - 1, 1)
    return min(spare, _MOST_WORKERS)


def fitted_loader(loader: dict[str, Any]) -> dict[str, Any]:
    """Choose the ``"auto"`` values of a loader's config, and add what our datasets need.

    Args:
        loader: The loader's config. Its ``num_workers`` may be ``"auto"``. With ``VideoSampler``,
            its ``batch_size`` may be too.

    Returns:
        A copy in which clips and lines are collated, and no test batch holds frames of two videos.
    """
    loader, dataset = dict(loader), _dataset_class(loader.get("dataset"))
    is_in_order = issubclass(_class_of(loader.get("sampler"), DATA_SAMPLERS), VideoSampler)
    for name in ("num_workers", "batch_size"):
        if isinstance(loader.get(name), str) and loader[name] != AUTO:
            raise InputError(f'a loader\'s {name} is a number or "{AUTO}", not {loader[name]!r}')
    if loader.get("num_workers") == AUTO:
        most = _MOST_WORKERS_ON_ONE_VIDEO if is_in_order else _MOST_WORKERS
        loader["num_workers"] = min(loader_workers(), most)
        if not loader["num_workers"]:
            loader.pop("persistent_workers", None)
            loader.pop("prefetch_factor", None)
    if loader.get("batch_size") == AUTO:
        if not is_in_order:
            raise InputError('batch_size="auto" is for validation and tests with VideoSampler')
        loader["batch_size"] = 1 if get_device() == "cpu" else _GPU_TEST_BATCH
    if issubclass(dataset, MMVTextClipDataset):
        loader.setdefault("collate_fn", {"type": "clip_collate"})
    # Not in the configs, since MMEngine's inferencers fail on a test loader's ``collate_fn``.
    if issubclass(dataset, (MMVTextRecogDataset, PretrainingLines)):
        loader.setdefault("collate_fn", {"type": "line_collate"})
    if is_in_order and issubclass(dataset, MMVTextDataset) and (loader.get("batch_size") or 1) > 1:
        loader["batch_sampler"] = loader.get("batch_sampler") or {"type": "VideoBatchSampler"}
    return loader


def _dataset_class(dataset: Any) -> type:
    """The class of a dataset. Of one that joins or repeats others, that of the first."""
    if isinstance(dataset, dict) and (dataset.get("dataset") or dataset.get("datasets")):
        return _dataset_class(dataset.get("dataset") or dataset["datasets"][0])
    return _class_of(dataset, DATASETS)


def _class_of(part: Any, registry: Any) -> type:
    """The class of an object, or the one that its config names."""
    kind = part.get("type") if isinstance(part, dict) else type(part)
    kind = registry.get(kind) if isinstance(kind, str) else kind
    return kind if isinstance(kind, type) else object
