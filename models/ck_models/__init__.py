"""ONNX sessions and the shipped weights."""
