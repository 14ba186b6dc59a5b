"""Training an ONNX model in torch, and writing its weights back into the same graph."""

from mmvtext_plugins.mm.models.onnx_graph.graph import OnnxGraph, read_onnx

__all__ = ["OnnxGraph", "read_onnx"]
