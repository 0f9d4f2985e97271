"""The scikit-learn classes: thin, over the algorithms."""

from kentron.estimators.constrained import ConstrainedKMeans
from kentron.estimators.functions import k_means, kmeans_plusplus
from kentron.estimators.isodata import ISODATA
from kentron.estimators.kernel import KernelKMeans
from kentron.estimators.kmeans import KMeans
from kentron.estimators.medians import KMedians
from kentron.estimators.minibatch import MiniBatchKMeans
from kentron.estimators.prototypes import KPrototypes
from kentron.estimators.spherical import SphericalKMeans
from kentron.estimators.trimmed import TrimmedKMeans

__all__ = [
    "ISODATA",
    "ConstrainedKMeans",
    "KMeans",
    "KMedians",
    "KPrototypes",
    "KernelKMeans",
    "MiniBatchKMeans",
    "SphericalKMeans",
    "TrimmedKMeans",
    "k_means",
    "kmeans_plusplus",
]
