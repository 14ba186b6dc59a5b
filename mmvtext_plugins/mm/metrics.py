"""Our tracking, spotting and recognition scores as MMEngine metrics."""

from __future__ import annotations

import json
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Sequence

import numpy as np
from mmengine.dist import all_gather_object, is_main_process
from mmengine.evaluator import BaseMetric
from mmengine.logging import MMLogger
from mmocr.registry import METRICS

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import NO_TRACK, TextTable
from mmvtext_plugins.evaluation.frame_level import count_readings, reading_scores
from mmvtext_plugins.evaluation.protocols import get_protocol
from mmvtext_plugins.evaluation.scores import summarize
from mmvtext_plugins.evaluation.tally import Options, tally_video
from mmvtext_plugins.formats import bovtext
from mmvtext_plugins.formats.catalog import LabelFile
from mmvtext_plugins.formats.embeddings import save_embeds
from mmvtext_plugins.formats.sources import Source
from mmvtext_plugins.mm.datasets.detection import FramePlace
from mmvtext_plugins.mm.models.track_head import build_track_head
from mmvtext_plugins.mm.samples import place_of, predicted_rows
from mmvtext_plugins.mm.speed import TRACKING, timed
from mmvtext_plugins.runtime.ownership import Owner
from mmvtext_plugins.tracking.run import checked_ids, finish_tracks
from mmvtext_plugins.tracking.settings import Settings
from mmvtext_plugins.video.pool import read_frame

_DEFAULT_HEAD = {
    "type": "TextTrackHead",
    "preset": "paper",
    "embed_weight": Settings().embed_weight,
}


class _Frame(NamedTuple):
    """One frame's predictions. ``spotter_head`` is the tracker that gave their ids, if any."""

    rows: TextTable
    has_own_ids: bool
    spotter_head: Any


class _GatheredMetric(BaseMetric):
    """A metric that gathers all ranks' results whole. ``BaseMetric`` interleaves and cuts them."""

    def evaluate(self, size: int) -> dict[str, float]:
        ranks = all_gather_object(self.results)
        metrics = self.compute_metrics([result for rank in ranks for result in rank])
        self.results.clear()
        return {f"{self.prefix}/{key}" if self.prefix else key: metrics[key] for key in metrics}


@METRICS.register_module()
class VideoTextMetric(_GatheredMetric):
    """A metric for text tracking and spotting in video, with keys such as ``paper/TID_F1``.

    A model's own ``instances_id`` are scored as they are, without the boxes that have -1. The log
    says whose ids were scored.

    Args:
        protocols: One protocol's name or several: ``paper``, ``mmvtext``, ``bovtext`` or ``rrc``.
            The next five arguments apply only to the first, whose scores are saved as
            ``scores.json``.
        hota: Add HOTA.
        frame_level: Add the scores of detection and recognition, frame by frame.
        breakdown: Add scores by scenario, language and category.
        explain: Add what each kind of mistake costs.
        min_score: The lowest score of a box that counts for ``frame_level``.
        track_head: The config of the tracker for a model that gives no ids. The default is the
            paper's tracker, with the model's ``embeds`` as a third cue if it gives any.
        out_dir: Where ``detections/``, ``tracks/`` and the scores are saved. By default they are
            saved beside the log, and only for the test split.
        prefix: A prefix for the keys, before the protocol's name. By default there is none.
        force: Replace files in ``out_dir`` that no test wrote, or that were changed since.
    """

    default_prefix = ""

    def __init__(
        self,
        protocols: str | Sequence[str] = ("paper",),
        hota: bool = False,
        frame_level: bool = True,
        breakdown: bool = False,
        explain: bool = False,
        min_score: float = 0.0,
        track_head: dict[str, Any] | None = None,
        out_dir: str | None = None,
        prefix: str | None = None,
        force: bool = False,
    ) -> None:
        super().__init__(prefix=prefix)
        self._owner = Owner("mim test", force)
        for pattern in ("detections/*.json", "tracks/*.json", "scores*.json") if out_dir else ():
            self._owner.claim(Path(out_dir or "").glob(pattern))
        names = [protocols] if isinstance(protocols, str) else protocols
        first, *others = (get_protocol(name).name for name in names)
        self.options = [Options(first, hota, frame_level, breakdown, explain, min_score)]
        self.options += map(Options, others)
        self.track_head = build_track_head(track_head or _DEFAULT_HEAD)
        self.out_dir = out_dir
        self.saved_tracks: list[LabelFile] = []
        self._frames: dict[object, list[_Frame]] = defaultdict(list)

    @timed(None)
    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for sample in data_samples:
            place = place_of(sample)
            frames = self._frames[place.video]
            instances, head = sample["pred_instances"], sample.get("track_head")
            has_own_ids = "instances_id" in instances and head is None
            frames.append(_Frame(predicted_rows(instances, place.frame), has_own_ids, head))
            if len(frames) == place.count:
                self.results.append(self._score_video(place, self._frames.pop(place.video)))

    def evaluate(self, size: int) -> dict[str, float]:
        if any(all_gather_object(bool(self._frames))):
            raise InputError(
                "each video must reach the metric whole, on one rank: use VideoSampler"
            )
        return super().evaluate(size)

    def _tracks(
        self, found: TextTable, frames: list[_Frame], pixels: Path
    ) -> tuple[TextTable, str]:
        """Return one video's tracks, and a phrase that says which part gave their ids."""
        if any(frame.has_own_ids for frame in frames):
            for one in frames:
                if len(one.rows) and not one.has_own_ids:
                    raise InputError(
                        f"frame {one.rows.frame[0] + 1}: the model gives no instances_id here, "
                        "but does on other frames"
                    )
            return found[found.track != NO_TRACK], "the model's own"
        head = frames[-1].spotter_head
        if head is not None:
            return finish_tracks(head, found), "the spotter's tracking head's"
        head, ids = self.track_head, np.full(len(found), NO_TRACK)
        head.reset()
        for frame, rows in found.frame_slices():
            ids[rows] = checked_ids(head, frame, found[rows], partial(read_frame, pixels, frame))
        return finish_tracks(head, found.replace(track=ids)), "the metric's tracking head's"

    def _score_video(self, place: FramePlace, frames: list[_Frame]) -> dict[str, Any]:
        found = TextTable.concatenate([frame.rows for frame in frames])
        truth = place.video.labels.read().only_frames(found.labelled_frames)
        detections = found.without_ids()
        with located(truth.name), timed(TRACKING):
            tracks, whose_ids = self._tracks(found, frames, place.video.pixels)
        tracks = tracks.only_frames(found.labelled_frames)
        folder = self._folder(place.split)
        if folder:
            for kind, table in (("detections", detections), ("tracks", tracks)):
                self._owner.write(folder / kind / f"{truth.name}.json", bovtext.write(table))
            save_embeds(self._owner, folder / "detections" / f"{truth.name}.json", detections)
        tallies = [tally_video(truth, tracks, options, detections) for options in self.options]
        return {"name": truth.name, "folder": folder, "tallies": tallies, "whose_ids": whose_ids}

    def _folder(self, split: str) -> Path | None:
        if self.out_dir:
            return Path(self.out_dir)
        log_file = MMLogger.get_current_instance().log_file
        return Path(log_file).parent if log_file and split == "test" else None

    def compute_metrics(self, results: list[dict[str, Any]]) -> dict[str, float]:
        results = sorted(results, key=lambda result: result["name"])
        folder, logger = results[0]["folder"], MMLogger.get_current_instance()
        # A model may give no ids where it finds nothing, and then the question does not arise.
        with_boxes = [result for result in results if result["tallies"][0].predicted_boxes]
        whose = sorted({result["whose_ids"] for result in with_boxes or results})
        logger.info("The track ids that are scored are %s", " and ".join(whose))
        metrics = {}
        for index, options in enumerate(self.options):
            scores = summarize([result["tallies"][index] for result in results], options)
            metrics.update(
                {f"{scores.protocol}/{key}": value for key, value in scores.overall.items()}
            )
            logger.info("\n%s", "\n".join([scores.table(per_video=False), *scores.notes]))
            if folder and is_main_process():
                name = f"scores_{scores.protocol}.json" if index else "scores.json"
                self._owner.write(folder / name, json.dumps(scores.as_dict(), indent=1) + "\n")
        if folder:
            self.saved_tracks = [
                LabelFile(name, scenario, Source.of(folder / "tracks" / f"{name}.json"))
                for name, scenario in ((r["name"], r["tallies"][0].scenario) for r in results)
            ]
            logger.info("Detections, tracks and scores are in %s", folder)
        return metrics


@METRICS.register_module()
class LineRecognitionMetric(_GatheredMetric):
    """A metric for recognisers: line accuracy and 1 - NED, as in the paper's Table 2.

    Its keys look like ``paper/REC_ACC_CH``. It takes the arguments of MMEngine's ``BaseMetric``,
    of which ``prefix`` replaces ``paper``.
    """

    default_prefix = "paper"

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        self.results += [
            (line["gt_text"]["item"], line["pred_text"]["item"]) for line in data_samples
        ]

    def compute_metrics(self, results: list[tuple[str, str]]) -> dict[str, float]:
        true, predicted = map(Strings.of, zip(*sorted(results)))
        return {
            key: value.item()
            for key, value in reading_scores(count_readings(true, predicted)).items()
        }
