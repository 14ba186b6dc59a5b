"""Labelled synthetic video, for trying and testing everything without the real datasets."""
