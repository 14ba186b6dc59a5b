"""The result of ``finetune``."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Dict, List

from mmvtext_plugins.evaluation import tables

_HEADINGS = {
    "DET_F": "detection F",
    "TEXT_F": "F with the right text",
    "REC_ACC": "line accuracy",
}


@dataclass
class Tuned:
    """The outcome of fine-tuning. It prints as a table of the scores before and after.

    Attributes:
        folder: The folder of the models, for ``spot --models``.
        before, after: ``DET_F``, ``TEXT_F`` and ``REC_ACC`` on the held-out frames.
        held_out: The names of the videos or photographs that were not trained on.
        frames, lines: How many of their frames were scored, and the different lines in those.
        kept: Which of ``detector`` and ``recognizer`` beat the pretrained one, and so was kept.
        steps: The number of training steps of each network.
        box_threshold, expansion: The detector's ``min_text_score`` and ``unclip_ratio``.
        notes: What a reader of these scores should know, as sentences.
    """

    folder: str
    before: Dict[str, float]
    after: Dict[str, float]
    held_out: List[str]
    frames: int
    lines: int
    kept: List[str]
    steps: Dict[str, int]
    box_threshold: float
    expansion: float
    notes: List[str]

    def __str__(self) -> str:
        rows = [["", *_HEADINGS.values()]]
        for name, scores in (("before", self.before), ("after", self.after)):
            rows.append([name, *(f"{scores[key]:.3f}" for key in _HEADINGS)])
        title = f"On {self.frames} held-out frames with {self.lines} different lines"
        verdicts = [
            f"The {part} is {'the tuned one' if part in self.kept else 'the pretrained one'}: "
            f"after {steps:,} steps it was {'' if part in self.kept else 'no '}better."
            for part, steps in self.steps.items()
        ]
        return "\n".join(
            [
                tables.render(title, rows, "text"),
                *verdicts,
                f"Box threshold: {self.box_threshold:g}. Expansion: {self.expansion:g}.",
                *self.notes,
                f"The models are in {self.folder}, for `mmvtext spot --models`.",
            ]
        )
