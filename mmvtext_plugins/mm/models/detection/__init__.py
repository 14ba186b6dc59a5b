"""Detectors: DB, PSENet, EAST, and DB with a caption output."""

from mmvtext_plugins.mm.models.detection import db, detector, east, postprocessors, pse

__all__ = ["db", "detector", "east", "postprocessors", "pse"]
