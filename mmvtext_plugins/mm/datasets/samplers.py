"""Samplers, which decide the samples that each process gets and their order."""

from __future__ import annotations

import math
from typing import Any, Iterator

import numpy as np
from mmengine.dist import get_dist_info, sync_random_seed
from mmocr.registry import DATA_SAMPLERS
from torch.utils.data import Sampler

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.groups import run_starts
from mmvtext_plugins.video.pool import OPEN_DECODERS

# A run takes about every fifth frame: nearer ones are near copies, further ones cost decoding.
_THINNING = 5


@DATA_SAMPLERS.register_module()
class FrameSampler(Sampler):
    """A training sampler that draws a fixed number of samples per epoch, uniformly at random.

    Samples are drawn in runs along a video, so that one seek and one pass of the decoder serve
    several. Each loader worker takes many runs in turn, so a batch still comes from many places.
    A dataset's ``photos`` get exactly their share of the epoch.

    Args:
        dataset: The dataset, which the runner passes.
        samples_per_epoch: The number of samples in an epoch, over all ranks together. A smaller
            dataset is seen once in each epoch.
        run_length: The number of samples in a run. Longer runs decode faster and repeat scenes
            more. 1 is a plain shuffle.
        seed: The random seed, which must be the same on all ranks. By default one is drawn and
            shared.

    Attributes:
        batch_size, workers: The loader's batch size and number of workers, which
            ``LoaderShapeHook`` sets.
    """

    def __init__(
        self, dataset: Any, samples_per_epoch: int, run_length: int = 16, seed: int | None = None
    ) -> None:
        self.dataset, self.run_length = dataset, run_length
        self.seed = sync_random_seed() if seed is None else seed
        self.rank, self.world_size = get_dist_info()
        self._per_rank = math.ceil(min(samples_per_epoch, len(dataset)) / self.world_size)
        self.epoch, self.batch_size, self.workers = 0, 1, 1

    def candidates(self, rng: np.random.Generator, wanted: int) -> np.ndarray:
        """Return the samples for one pass, ascending. Leaving some out spreads a run over time."""
        size = len(self.dataset)
        return np.sort(rng.choice(size, min(max(wanted, size // _THINNING), size), replace=False))

    def set_epoch(self, epoch: int) -> None:
        """Set the epoch's number, which together with the seed decides the samples."""
        self.epoch = epoch

    def __len__(self) -> int:
        return self._per_rank

    def __iter__(self) -> Iterator[int]:
        rng = np.random.default_rng([self.seed, self.epoch])
        wanted = len(self) * self.world_size
        share = getattr(self.dataset, "photo_share", 0)
        if share:
            is_photo, photos = self.dataset.photo_samples(), round(share * wanted)
            runs = self._runs(rng, photos, is_photo) + self._runs(rng, wanted - photos, ~is_photo)
            runs = [runs[index] for index in rng.permutation(len(runs))]
        else:
            runs = self._runs(rng, wanted)
        own = slice(self.rank * len(self), (self.rank + 1) * len(self))
        samples = np.concatenate(runs)[own]
        run = np.repeat(np.arange(len(runs)), list(map(len, runs)))[own]

        # The loader gives batch b to worker b % workers.
        slots = np.argsort(np.arange(len(self)) // self.batch_size % self.workers, kind="stable")
        order, start = np.empty(len(self), np.int64), 0
        for count in np.bincount(slots // self.batch_size % self.workers).tolist():
            share = slice(start, start + count)
            order[slots[share]], start = samples[share][_interleaved(run[share])], start + count
        return iter(order.tolist())

    def _runs(
        self, rng: np.random.Generator, wanted: int, among: np.ndarray | None = None
    ) -> list[np.ndarray]:
        """Draw runs with ``wanted`` samples in all, from those that the mask ``among`` marks."""
        runs: list[np.ndarray] = []
        while wanted:
            pool = self.candidates(rng, len(self) * self.world_size)
            pool = pool if among is None else pool[among[pool]]
            if not len(pool):
                continue
            # From a random place and round the end, so that the first and last are no less likely.
            cut = np.array_split(
                np.roll(pool, rng.integers(len(pool))), math.ceil(len(pool) / self.run_length)
            )
            for index in rng.permutation(len(cut)):
                if wanted:
                    runs.append(cut[index][:wanted])
                    wanted -= len(runs[-1])
        return runs


def _interleaved(run: np.ndarray) -> np.ndarray:
    """Return an order that interleaves as many runs as there are open decoders."""
    starts = run_starts(run)
    number = np.cumsum(starts) - 1
    step = np.arange(len(run)) - np.flatnonzero(starts)[number]
    groups = math.ceil(starts.sum() / OPEN_DECODERS)
    return np.lexsort((step, number * groups // starts.sum()))


def _sample_property(dataset: Any, name: str, sampler: object) -> np.ndarray:
    """Call the dataset's method ``name``, or say that this sampler cannot use the dataset."""
    if not hasattr(dataset, name):
        raise InputError(
            f"{type(sampler).__name__} cannot draw from a {type(dataset).__name__}. FrameSampler "
            "can, with no batch_sampler"
        )
    values: np.ndarray = getattr(dataset, name)()
    return values


def _one_from_each(group: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    order = np.argsort(group, kind="stable")
    starts = np.flatnonzero(run_starts(group[order]))
    return np.sort(order[rng.integers(starts, [*starts[1:], len(order)])])


@DATA_SAMPLERS.register_module()
class KeyframeSampler(FrameSampler):
    """A training sampler that avoids the near copies of a frame that interpolation has labelled.

    Args:
        dataset: An ``MMVTextDataset`` or an ``MMVTextRecogDataset``, which the runner passes.
        samples_per_epoch: The number of samples in an epoch, over all ranks together.
        mode: ``keyframes`` takes only the frames whose boxes were drawn by hand. ``intervals``
            takes one random frame between each keyframe and the next, and draws anew on each pass.
        settings: The ``run_length`` and ``seed`` of :class:`FrameSampler`.
    """

    def __init__(
        self, dataset: Any, samples_per_epoch: int, mode: str = "intervals", **settings: Any
    ) -> None:
        if mode not in ("keyframes", "intervals"):
            raise InputError(f"KeyframeSampler's mode is keyframes or intervals, not {mode!r}")
        super().__init__(dataset, samples_per_epoch, **settings)
        keyframe = _sample_property(dataset, "keyframe_samples", self)
        self._keyframes = (
            np.flatnonzero(keyframe) if mode == "keyframes" and keyframe.any() else None
        )
        self._interval = np.cumsum(keyframe | run_starts(dataset.sample_video))

    def candidates(self, rng: np.random.Generator, wanted: int) -> np.ndarray:
        return _one_from_each(self._interval, rng) if self._keyframes is None else self._keyframes


@DATA_SAMPLERS.register_module()
class TrackSampler(FrameSampler):
    """A training sampler of lines that draws every track equally often.

    A logo that shows on 2,000 frames therefore counts as one line.

    Args:
        dataset: An ``MMVTextRecogDataset``, which the runner passes.
        samples_per_epoch: The number of samples in an epoch, over all ranks together.
        keyframes: Take only the boxes that were drawn by hand, if a track has any. An interpolated
            box may cut through its line.
        settings: The ``run_length`` and ``seed`` of :class:`FrameSampler`.
    """

    def __init__(
        self, dataset: Any, samples_per_epoch: int, keyframes: bool = False, **settings: Any
    ) -> None:
        super().__init__(dataset, samples_per_epoch, **settings)
        track = _sample_property(dataset, "sample_tracks", self)
        drawn = _sample_property(dataset, "keyframe_samples", self) | (not keyframes)
        self._usable = np.flatnonzero(drawn | ~np.isin(track, track[drawn]))
        self._track = track[self._usable]

    def candidates(self, rng: np.random.Generator, wanted: int) -> np.ndarray:
        chosen: np.ndarray = self._usable[_one_from_each(self._track, rng)]
        return chosen


@DATA_SAMPLERS.register_module()
class VideoSampler(Sampler):
    """A test sampler that gives every sample once and in order, with each video on one rank.

    The videos are shared among the ranks so that their total lengths are balanced.

    Args:
        dataset: One of our video datasets or a concatenation of them, which the runner passes.
        seed: Unused. The runner passes it to every sampler.

    Attributes:
        indices, lengths: This rank's samples, and how many of them each of its videos has.
    """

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
        self.lengths = lengths[owner == rank]

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[int]:
        return iter(self.indices.tolist())


@DATA_SAMPLERS.register_module()
class VideoBatchSampler(Sampler):
    """A batch sampler that never puts the frames of two videos into one batch.

    Frames of two sizes would be padded to one size, and that changes what a detector finds. A
    loader of frames with ``VideoSampler`` gets this batch sampler by default.

    Args:
        sampler: A :class:`VideoSampler`.
        batch_size: The greatest number of samples in a batch.
    """

    def __init__(self, sampler: VideoSampler, batch_size: int) -> None:
        self.sampler, self.batch_size = sampler, batch_size

    def __len__(self) -> int:
        return int(np.ceil(self.sampler.lengths / self.batch_size).sum())

    def __iter__(self) -> Iterator[list[int]]:
        for video in np.split(self.sampler.indices, np.cumsum(self.sampler.lengths)):
            for start in range(0, len(video), self.batch_size):
                yield video[start : start + self.batch_size].tolist()


@DATA_SAMPLERS.register_module()
class WidthBatchSampler(Sampler):
    """A batch sampler that groups lines of similar shape, so that batches need little padding.

    Args:
        sampler: The loader's sampler. Its dataset must be one of lines, with ``aspect_ratios()``.
        batch_size: The number of lines in a batch.
        pool: The number of batches whose lines are sorted together. More gives less padding, and a
            less random order.
    """

    def __init__(self, sampler: Any, batch_size: int, pool: int = 16) -> None:
        self.sampler, self.batch_size, self.pool = sampler, batch_size, pool
        self.ratios = _sample_property(sampler.dataset, "aspect_ratios", self)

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
