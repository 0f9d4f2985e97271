"""Kentron: fast, exact k-means."""
