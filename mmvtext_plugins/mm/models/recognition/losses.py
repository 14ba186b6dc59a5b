"""CTC and attention losses that go on past a label they cannot learn, and count it."""

from __future__ import annotations

import math
from collections import Counter
from typing import Any, Sequence

import torch
from mmocr.registry import MODELS, TASK_UTILS
from torch import nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

_UNSCORED = -100


class _LineLoss(nn.Module):
    """The base class of line losses. ``counts`` tells ``InputCountHook`` what was not learnt."""

    def __init__(self, dictionary: Any, max_seq_len: int, letter_case: str = "unchanged") -> None:
        super().__init__()
        self.dictionary = TASK_UTILS.build(dictionary)
        self.max_seq_len, self.letter_case = max_seq_len, letter_case
        self.counts: Counter[str] = Counter()

    def get_targets(self, samples: Sequence[Any]) -> Sequence[Any]:
        for sample in samples:
            text = sample.gt_text.item
            if self.letter_case != "unchanged":
                text = getattr(text, self.letter_case)()
            codes = [self.dictionary.char2idx(character, strict=False) for character in text]
            unknown = self.dictionary.unknown_idx
            self.counts["characters outside the dictionary"] += codes.count(unknown)
            # With no token for unknown characters, the label cannot be learnt at all.
            sample.gt_text.codes = [_UNSCORED] if None in codes else codes
        return samples

    def _fitting(self, needed: list[int], room: list[int]) -> list[int]:
        rows = [row for row, steps in enumerate(needed) if steps <= room[row]]
        self.counts["labels too long for the output, left out"] += len(needed) - len(rows)
        return rows


@MODELS.register_module()
class LineCTCLoss(_LineLoss):
    """CTC loss that skips a label longer than the output. MMOCR's truncates it.

    Args:
        dictionary: The dictionary's config. If it has no unknown token, a label that needs one is
            skipped.
        max_seq_len: Unused, since CTC has no such limit; MMOCR's decoders pass it.
        letter_case: ``unchanged``, ``upper`` or ``lower``.
        reads_padding: Train on a batch's padding too, for a model that reads padded lines.
    """

    def __init__(
        self,
        dictionary: Any,
        max_seq_len: int = 0,
        letter_case: str = "unchanged",
        reads_padding: bool = False,
    ) -> None:
        super().__init__(dictionary, max_seq_len, letter_case)
        self.reads_padding = reads_padding

    def forward(self, logits: torch.Tensor, samples: Sequence[Any]) -> dict[str, torch.Tensor]:
        labels = [sample.gt_text.codes for sample in samples]
        # Nothing may be written on a batch's padding, which a line read alone does not have.
        shares = [1 if self.reads_padding else sample.get("valid_ratio", 1) for sample in samples]
        steps = [math.ceil(logits.shape[1] * share) for share in shares]
        # A doubled character needs a blank between its halves.
        needed = [len(codes) + sum(map(int.__eq__, codes, codes[1:])) for codes in labels]
        rows = [row for row in self._fitting(needed, steps) if _UNSCORED not in labels[row]]
        if not rows:
            return {"loss_ctc": logits.sum() * 0}
        fitting = logits if len(rows) == len(labels) else logits[rows]
        loss = functional.ctc_loss(
            fitting.float().log_softmax(2).transpose(0, 1),
            torch.tensor([code for row in rows for code in labels[row]]).to(logits.device).long(),
            torch.tensor([steps[row] for row in rows]),
            torch.tensor([len(labels[row]) for row in rows]),
            blank=self.dictionary.padding_idx,
        )
        return {"loss_ctc": loss}


@MODELS.register_module()
class LineAttentionLoss(_LineLoss):
    """The loss of an attention decoder: cross-entropy on each character and on the end token.

    Args:
        dictionary: The dictionary's config. If it has no unknown token, a label that needs one is
            skipped.
        max_seq_len: The decoder's greatest number of steps. A label that does not fit into them
            with its end token is skipped.
        letter_case: ``unchanged``, ``upper`` or ``lower``.
    """

    def teacher_inputs(self, samples: Sequence[Any]) -> torch.Tensor:
        """Return the decoder's inputs for teacher forcing: the start token, then each label."""
        start = self.dictionary.start_idx
        return self._padded([[start, *sample.gt_text.codes] for sample in samples], start).clamp(0)

    def _padded(self, labels: list[list[int]], padding: int) -> torch.Tensor:
        rows = [torch.tensor(codes[: self.max_seq_len], dtype=torch.long) for codes in labels]
        return pad_sequence(rows, batch_first=True, padding_value=padding)

    def forward(self, logits: torch.Tensor, samples: Sequence[Any]) -> dict[str, torch.Tensor]:
        labels = [[*sample.gt_text.codes, self.dictionary.end_idx] for sample in samples]
        rows = self._fitting(list(map(len, labels)), [self.max_seq_len] * len(labels))
        rows = [row for row in rows if _UNSCORED not in labels[row]]
        padded = self._padded(labels, _UNSCORED)
        targets = torch.full_like(padded, _UNSCORED)
        targets[rows] = padded[rows]
        total = functional.cross_entropy(
            logits.float().flatten(0, 1),
            targets.flatten().to(logits.device),
            ignore_index=_UNSCORED,
            reduction="sum",
        )
        return {"loss_ce": total / max(sum(len(labels[row]) for row in rows), 1)}
