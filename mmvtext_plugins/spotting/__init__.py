"""Video text spotting: detects, tracks and reads all text, with few calls of the networks."""
