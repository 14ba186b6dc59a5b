"""Video input and output: decoding, seeking, timestamps, cropping and encoding."""
