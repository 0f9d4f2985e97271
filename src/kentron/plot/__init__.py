"""Matplotlib pictures. Each takes `ax=` and returns it."""

from kentron.palette import PALETTE
from kentron.plot._choice import choice
from kentron.plot._clusters import clusters
from kentron.plot._profiles import profiles
from kentron.plot._silhouette import silhouette
from kentron.plot._sites import sites
from kentron.plot._steps import steps

__all__ = ["PALETTE", "choice", "clusters", "profiles", "silhouette", "sites", "steps"]
