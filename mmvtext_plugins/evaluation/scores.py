"""The outcome of an evaluation."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, Sequence

from mmvtext_plugins.evaluation import tables
from mmvtext_plugins.evaluation.conventions import frame_offset_notes
from mmvtext_plugins.evaluation.protocols import get_protocol
from mmvtext_plugins.evaluation.tally import Families, Options, VideoTally, score_videos

_ODDITIES = {
    "repeated_truths": "{:,} true boxes repeat an id within their frame and were dropped",
    "repeated_predictions": "{:,} predictions repeat an id within their frame and were dropped",
    "predictions_without_id": "{:,} predictions have no id, so each is a track of its own; "
    "`mmvtext track` links them",
    "boxes_on_unlabelled_frames": "{:,} predictions are on frames that the truth does not list, "
    "and {fate}",
}


@dataclass
class Scores:
    """The scores of a result, as fractions, under the keys that docs/metrics.md lists.

    Attributes:
        protocol: The protocol's name.
        overall: The scores of all videos together.
        videos: Each video's name, with its scores.
        breakdown: ``scenario``, ``language`` and ``category``, each a mapping of name to scores.
        missing: True videos that have no result.
        unmatched: Results that belong to no true video.
        notes: What a reader of these scores should know, as sentences.
    """

    protocol: str
    overall: dict[str, float]
    videos: dict[str, dict[str, float]]
    breakdown: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        """What ``--json`` saves."""
        return {key: value for key, value in vars(self).items() if value}

    def table(self, style: str = "text", per_video: bool = True) -> str:
        """Lay the scores out as tables, one for each group of metrics.

        Args:
            style: ``text``, ``csv``, ``markdown`` or ``latex``.
            per_video: Give each video a row.

        Returns:
            The tables' lines.
        """
        rows = dict(self.videos) if per_video else {}
        for kind, parts in self.breakdown.items():
            rows.update({f"{kind}: {name}": scores for name, scores in parts.items()})
        return tables.render_scores(
            [*rows.items(), ("overall", self.overall)], self.protocol, style
        )

    def __str__(self) -> str:
        return "\n".join([self.table(per_video=1 < len(self.videos) <= 20), *self.notes])


def _is_text_scored(tallies: Sequence[VideoTally]) -> bool:
    """Whether the metrics with text apply. They do to a result with no boxes, which fails them."""
    nothing_found = not any(tally.predicted_boxes for tally in tallies)
    return any(tally.truth_has_text for tally in tallies) and (
        nothing_found or any(tally.result_has_text for tally in tallies)
    )


def summarize(
    tallies: Sequence[VideoTally],
    options: Options,
    missing: Sequence[str] = (),
    unmatched: Sequence[str] = (),
) -> Scores:
    """Turn the videos' counts into scores, with notes on the ``missing`` and the ``unmatched``."""
    protocol, with_text = get_protocol(options.protocol), _is_text_scored(tallies)

    def score(videos: list[Families]) -> dict[str, float]:
        scores = score_videos(videos, protocol, with_text)
        if not scores.get("CATEGORY_BOXES", 1):
            del scores["CATEGORY_ACC"], scores["CATEGORY_BOXES"]
        return scores

    groups: dict[tuple[str, str], list[Families]] = defaultdict(list)
    for tally in tallies if options.breakdown else ():
        groups["scenario", tally.scenario or "unknown"].append(tally.families)
        for subset, families in tally.slices.items():
            if families["clear"][0] or not protocol.averages_videos:
                groups[subset].append(families)
    breakdown: dict[str, dict[str, dict[str, float]]] = {}
    for (kind, name), videos in sorted(groups.items()):
        scores = score(videos)
        if scores["GT"] or kind == "scenario":
            breakdown.setdefault(kind, {})[name] = scores

    found: Counter[str] = Counter()
    for tally in tallies:
        found.update(tally.oddities)
    fate = "were dropped" if protocol.drops_unlabelled_frames else "count as false"
    notes = [note.format(found[key], fate=fate) for key, note in _ODDITIES.items() if found[key]]
    notes += frame_offset_notes({tally.name: tally.frame_fit for tally in tallies})
    fate = "skipped" if protocol.skips_missing_videos else "scored as empty"
    notes += pairing_notes(missing, unmatched, fate)
    return Scores(
        protocol.name,
        score([tally.families for tally in tallies]),
        {tally.name: score([tally.families]) for tally in tallies},
        breakdown,
        list(missing),
        list(unmatched),
        notes,
    )


def pairing_notes(missing: Sequence[str], unmatched: Sequence[str], fate: str) -> list[str]:
    """Sentences that name the videos with no result, their ``fate``, and results with no video."""
    notes = []
    if missing:
        notes.append(f"videos with no result, {fate} ({len(missing)}): {_listed(missing)}")
    if unmatched:
        notes.append(
            f"results for no known video, left out ({len(unmatched)}): {_listed(unmatched)}"
        )
    return notes


def _listed(names: Sequence[str]) -> str:
    return tables.printable(", ".join(names))
