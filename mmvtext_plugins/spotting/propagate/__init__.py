"""Stage 2, propagate: tracks each line by its pixels between detections, and notices changes."""
