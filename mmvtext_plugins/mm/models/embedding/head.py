"""The small network that turns a box's pooled features into an embedding, and its loss."""

from __future__ import annotations

import math

import torch
from mmocr.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from mmvtext_plugins.mm.models.embedding.pooling import CELLS
from mmvtext_plugins.tracking.settings import Settings


@MODELS.register_module()
class BoxEmbeddingHead(nn.Module):
    """A head that gives each box a unit vector, which is similar only for boxes of one track.

    Args:
        in_channels: The number of channels of the pooled features.
        cell_channels: The number of channels to which each cell of the box, and of its
            surroundings, is reduced.
        embed_channels: The length of an embedding.
        temperature: The cosines in the loss are divided by this. A lower value gives more weight to
            the hardest pairs.
    """

    def __init__(
        self,
        in_channels: int,
        cell_channels: int = 64,
        embed_channels: int = 256,
        temperature: float = 0.1,
    ) -> None:
        super().__init__()
        self.temperature = temperature
        self.layers = nn.Sequential(
            nn.BatchNorm2d(in_channels, affine=False, momentum=0.02),
            nn.Conv2d(in_channels, 2 * cell_channels, 1, groups=2),
            nn.Flatten(),
            nn.Linear(2 * cell_channels * math.prod(CELLS), embed_channels),
        )

    def forward(self, pooled: Tensor) -> Tensor:
        """Turn the result of ``pool_quads`` into embeddings of shape (boxes, embed_channels)."""
        return functional.normalize(self.layers(pooled), dim=1)

    def loss(self, pooled: Tensor, tracks: Tensor) -> dict[str, Tensor]:
        """Compute a contrastive loss, which ranks the boxes of a box's track above all others.

        As in GoMatching, "no match" is one more choice. Its cosine is fixed at the tracker's
        default ``embed_threshold``, so that this threshold comes to separate matches from other
        pairs.

        Args:
            pooled: The features of a batch's boxes.
            tracks: Each box's track, numbered over the whole batch.

        Returns:
            A dict with the key ``loss_embed``.
        """
        embeds = self(pooled)
        logits = (embeds @ embeds.T - Settings.embed_threshold) / self.temperature
        same = tracks[:, None] == tracks
        negatives = functional.pad(logits.masked_fill(same, -math.inf), (0, 1)).logsumexp(1)
        matches = same & ~torch.eye(len(tracks), dtype=torch.bool, device=same.device)
        missed = functional.softplus(negatives[:, None] - logits)[matches]
        return {
            "loss_embed": missed.sum() / max(len(missed), 1) + negatives.sum() / max(len(tracks), 1)
        }
