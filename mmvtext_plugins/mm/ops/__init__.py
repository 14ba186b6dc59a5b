"""Versions of the compiled ops that MMOCR's models call, which need no compiler."""
