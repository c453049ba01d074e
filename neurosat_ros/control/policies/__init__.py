"""Users' networks: an ONNX file, read into a pure function that is compiled as the laws are."""
