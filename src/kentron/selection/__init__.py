"""How many clusters there are."""

from kentron.selection.choice import Choice, choose_k
from kentron.selection.silhouette import silhouette_samples, silhouette_score

__all__ = ["Choice", "choose_k", "silhouette_samples", "silhouette_score"]
