"""The back end for NVIDIA GPUs. Importing any of its modules imports PyTorch."""
