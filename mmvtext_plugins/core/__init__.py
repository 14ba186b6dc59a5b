"""The table of boxes, and the geometry and text rules that every other layer shares."""
