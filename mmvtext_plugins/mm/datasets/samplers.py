"""Which samples each process sees, and in what order."""

from __future__ import annotations

import math
from typing import Any, Iterator

import numpy as np
from mmengine.dist import get_dist_info, sync_random_seed
from mmocr.registry import DATA_SAMPLERS
from torch.utils.data import Sampler

from mmvtext_plugins.core.errors import InputError


@DATA_SAMPLERS.register_module()
class FrameSampler(Sampler):
    """An epoch of a fixed number of samples, drawn uniformly and shared out among the ranks.

    Args:
        samples_per_epoch: Over all ranks. A dataset with fewer is seen once in each epoch.
    """

    def __init__(self, dataset: Any, samples_per_epoch: int, seed: int | None = None) -> None:
        self.dataset, self.samples_per_epoch = dataset, samples_per_epoch
        self.seed = sync_random_seed() if seed is None else seed
        self.rank, self.world_size = get_dist_info()
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return math.ceil(min(self.samples_per_epoch, len(self.dataset)) / self.world_size)

    def __iter__(self) -> Iterator[int]:
        rng = np.random.default_rng([self.seed, self.epoch])
        wanted = len(self) * self.world_size
        drawn = rng.choice(len(self.dataset), min(wanted, len(self.dataset)), replace=False)
        return iter(np.resize(drawn, wanted)[self.rank :: self.world_size].tolist())


@DATA_SAMPLERS.register_module()
class VideoSampler(Sampler):
    """Every sample once and in order, with each video whole on one rank, balanced by length."""

    def __init__(self, dataset: Any, seed: int | None = None) -> None:
        parts = getattr(dataset, "datasets", [dataset])
        if not all(hasattr(part, "sample_video") for part in parts):
            raise InputError("VideoSampler needs an MMVTextDataset or an MMVTextRecogDataset")
        lengths = np.concatenate([np.bincount(part.sample_video) for part in parts])
        rank, world_size = get_dist_info()
        load, owner = np.zeros(world_size), np.zeros(len(lengths), int)
        for video in np.argsort(-lengths, kind="stable"):
            owner[video] = load.argmin()
            load[owner[video]] += lengths[video]
        self.indices = np.flatnonzero(np.repeat(owner, lengths) == rank)

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[int]:
        return iter(self.indices.tolist())


@DATA_SAMPLERS.register_module()
class WidthBatchSampler(Sampler):
    """Batches of lines of about the same shape, so that little of each batch is padding.

    Args:
        pool: How many batches' worth of the sampler's order are sorted at a time.
    """

    def __init__(self, sampler: Any, batch_size: int, pool: int = 16) -> None:
        self.sampler, self.batch_size, self.pool = sampler, batch_size, pool
        self.ratios = sampler.dataset.aspect_ratios()

    def __len__(self) -> int:
        return math.ceil(len(self.sampler) / self.batch_size)

    def __iter__(self) -> Iterator[list[int]]:
        order = np.fromiter(self.sampler, np.int64)
        for start in range(0, len(order), self.pool * self.batch_size):
            pool = order[start : start + self.pool * self.batch_size]
            by_shape = pool[np.argsort(self.ratios[pool], kind="stable")]
            firsts = np.arange(0, len(pool), self.batch_size)
            for first in np.random.default_rng(pool[0]).permutation(firsts):
                yield by_shape[first : first + self.batch_size].tolist()
