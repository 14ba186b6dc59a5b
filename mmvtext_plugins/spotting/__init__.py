"""All the text in a video, from few calls of a detector and a recogniser."""
