"""The runtimes that a network is run by: PyTorch, OpenVINO and CUDA graphs."""
