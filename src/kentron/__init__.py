"""Kentron: fast, exact k-means.

Names load on first use, since importing scikit-learn takes longer than most fits.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kentron import plot as plot
    from kentron.algorithms.sites import choose_sites as choose_sites
    from kentron.estimators import ISODATA as ISODATA
    from kentron.estimators import ConstrainedKMeans as ConstrainedKMeans
    from kentron.estimators import KernelKMeans as KernelKMeans
    from kentron.estimators import KMeans as KMeans
    from kentron.estimators import KMedians as KMedians
    from kentron.estimators import KPrototypes as KPrototypes
    from kentron.estimators import MiniBatchKMeans as MiniBatchKMeans
    from kentron.estimators import SphericalKMeans as SphericalKMeans
    from kentron.estimators import TrimmedKMeans as TrimmedKMeans
    from kentron.estimators import k_means as k_means
    from kentron.estimators import kmeans_plusplus as kmeans_plusplus
    from kentron.segmentation import load as load
    from kentron.segmentation import segment as segment
    from kentron.selection import choose_k as choose_k
    from kentron.selection import elbow as elbow
    from kentron.selection import gap_statistic as gap_statistic
    from kentron.selection import silhouette_samples as silhouette_samples
    from kentron.selection import silhouette_score as silhouette_score

_EXPORTS = {
    "algorithms.sites": ("choose_sites",),
    "estimators": (
        "KernelKMeans",
        "ISODATA",
        "MiniBatchKMeans",
        "KMeans",
        "ConstrainedKMeans",
        "KPrototypes",
        "TrimmedKMeans",
        "KMedians",
        "SphericalKMeans",
        "k_means",
        "kmeans_plusplus",
    ),
    "segmentation": ("load", "segment"),
    "selection": ("choose_k", "elbow", "gap_statistic", "silhouette_samples", "silhouette_score"),
}
_HOMES = {name: package for package, names in _EXPORTS.items() for name in names}

__all__ = [*_HOMES, "plot"]


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("kentron.plot")
    if name == "__version__":
        return import_module("importlib.metadata").version("kentron")
    if name not in _HOMES:
        raise AttributeError(f"module 'kentron' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"kentron.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
