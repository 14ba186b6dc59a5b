"""Pixels: decoding, seeking and timestamps, cropping, and writing video."""
