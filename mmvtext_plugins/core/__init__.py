"""The table of boxes, and the geometry and text rules that all other layers share."""
