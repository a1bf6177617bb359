"""ONNX graphs, in standard operators that the boards' onnxruntime knows."""
