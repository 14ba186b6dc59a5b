"""Text detectors and recognisers that run without torch: PP-OCR and exported ONNX models."""
