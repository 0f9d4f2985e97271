"""Compiled code: arrays in, arrays out, no policy."""
