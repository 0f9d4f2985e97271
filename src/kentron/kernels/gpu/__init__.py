"""Triton kernels: tensors in, tensors out, no policy.

Sizes that vary from call to call are never specialized on, so only a new type or width compiles.
A float argument would arrive as float32, so float64 settings travel in tensors.
"""
