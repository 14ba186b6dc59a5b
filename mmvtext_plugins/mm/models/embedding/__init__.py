"""Learnt association: an embedding for each box, from the features of a frozen detector."""

from mmvtext_plugins.mm.models.embedding.detector import PPOCREmbeddingDetector
from mmvtext_plugins.mm.models.embedding.head import BoxEmbeddingHead

__all__ = ["BoxEmbeddingHead", "PPOCREmbeddingDetector"]
