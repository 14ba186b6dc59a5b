"""Stage 4, finish: gives an ended line its final text, quads, and first and last frame."""
