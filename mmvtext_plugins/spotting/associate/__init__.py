"""Stage 3, associate: matches detections to the propagated lines, and starts new lines."""
