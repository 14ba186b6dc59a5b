"""Recognisers: what RARE and GRCNN need beyond MMOCR's parts, small parts, and the losses."""

from mmvtext_plugins.mm.models.recognition import ctc, encoders, grcnn, losses, rare, slim

__all__ = ["ctc", "encoders", "grcnn", "losses", "rare", "slim"]
