"""The scikit-learn classes: thin, over the algorithms."""

from kentron.estimators.functions import k_means, kmeans_plusplus
from kentron.estimators.isodata import ISODATA
from kentron.estimators.kernel import KernelKMeans
from kentron.estimators.kmeans import KMeans
from kentron.estimators.minibatch import MiniBatchKMeans

__all__ = ["ISODATA", "KMeans", "KernelKMeans", "MiniBatchKMeans", "k_means", "kmeans_plusplus"]
