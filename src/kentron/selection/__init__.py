"""How many clusters there are."""

from kentron.selection.choice import Choice, choose_k
from kentron.selection.gap import Gap, gap_statistic
from kentron.selection.knee import Elbow, elbow
from kentron.selection.silhouette import silhouette_samples, silhouette_score

__all__ = [
    "Choice",
    "Elbow",
    "Gap",
    "choose_k",
    "elbow",
    "gap_statistic",
    "silhouette_samples",
    "silhouette_score",
]
