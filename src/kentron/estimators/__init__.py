"""The scikit-learn classes: thin, over the algorithms."""

from kentron.estimators.functions import k_means, kmeans_plusplus
from kentron.estimators.kmeans import KMeans

__all__ = ["KMeans", "k_means", "kmeans_plusplus"]
