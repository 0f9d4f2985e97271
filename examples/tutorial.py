"""K-means step by step, on 200 rows of two features in three classes."""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import make_classification
from sklearn.metrics import adjusted_rand_score

from kentron import KMeans, choose_k, plot, silhouette_score

X, classes = make_classification(
    n_samples=200,
    n_features=2,
    n_redundant=0,
    n_classes=3,
    n_clusters_per_class=1,
    class_sep=2,
    flip_y=0,
    random_state=3,
)

# 1. The algorithm is two steps in turn: give each row to its nearest center, and move each center
#    to the mean of its rows. Neither can raise the inertia, the sum of the squared distances.
start = centers = X[:3]
while True:
    squared_distances = ((X[:, None] - centers) ** 2).sum(axis=2)
    labels = squared_distances.argmin(axis=1)
    print(f"Inertia: {squared_distances.min(axis=1).sum():7.1f}")
    previous, centers = centers, np.array([X[labels == c].mean(axis=0) for c in range(3)])
    if np.array_equal(centers, previous):
        break
plot.steps(X, 3, init=start)
pyplot.savefig("tutorial-steps.png")

# 2. With real data, nobody tells you the number of clusters.
choice = choose_k(X, random_state=0)
print(f"k = {choice.k}: {choice.reason}")

# 3. KMeans takes the same steps, from a better start, and then searches for a better result.
model = KMeans(choice.k, random_state=0).fit(X)
print(f"KMeans ends at {model.inertia_:.1f}, with clusters of {np.bincount(model.labels_)} rows.")

# 4. The silhouette needs only the rows. The Rand index needs classes, which k-means never saw.
agreement = adjusted_rand_score(classes, model.labels_)
print(f"Silhouette: {silhouette_score(X, model.labels_):.2f}")
print(f"Agreement with the classes (adjusted Rand index): {agreement:.2f}")

# 5. A new row goes to its nearest center.
print(f"The row (2, 2) belongs to cluster {model.predict([[2.0, 2.0]])[0]}.")

figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 4.5), layout="constrained")
plot.clusters(X, classes, ax=left).set_title("The classes")
plot.clusters(X, model.labels_, model.cluster_centers_, ax=right).set_title("The clusters")
figure.savefig("tutorial.png")
print("Wrote tutorial-steps.png and tutorial.png")
