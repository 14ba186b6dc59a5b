"""Linking boxes into tracks, and giving each track one text and one category."""
