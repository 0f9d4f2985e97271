"""Draw four methods beside plain k-means: python examples/drivers.py [FOLDER]"""

import sys
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from pictures import groups, save
from sklearn.datasets import make_circles, make_moons

from kentron import ISODATA, KernelKMeans, KMeans, MiniBatchKMeans, choose_sites, plot


def panels(n_rows, size):
    return pyplot.subplots(n_rows, 2, figsize=size, layout="constrained")[1]


def draw(ax, title, X, labels, centers=None):
    plot.clusters(X, labels, centers, ax=ax).set(title=title, xlabel="", ylabel="")


def sites():
    """Made-up towns on islands on both sides of the date line."""
    random = np.random.default_rng(0)
    islands = np.array([[-17, 179.5], [-13, 187.5], [-21, 185], [-16, 168], [-8, 178]])
    north, east = (np.repeat(islands, 60, axis=0) + random.normal(size=(300, 2))).T
    east, people = (east + 180) % 360 - 180, random.lognormal(8, 1.2, 300)
    left, right = panels(1, (11, 4))
    X = np.column_stack([east, north])
    draw(left, "KMeans on degrees", X, KMeans(5, random_state=0).fit_predict(X, None, people))
    left.set(xlabel="longitude", ylabel="latitude", aspect="auto")
    return plot.sites(choose_sites(north, east, 5, weights=people), ax=right)


def mini_batch():
    X = groups(200_000, 2, 12, 5, seed=0)
    whole, stream = KMeans(12, random_state=0).fit(X), MiniBatchKMeans(12, random_state=0)
    for batch in np.split(X, 200):
        stream.partial_fit(batch)
    left, right = panels(1, (9, 4.2))
    draw(left, "KMeans on 200,000 rows", X, whole.labels_)
    title = f"200 calls of partial_fit: inertia {stream.score(X) / whole.score(X) - 1:+.2%}"
    draw(right, title, X, stream.predict(X), stream.cluster_centers_)
    return left


def isodata():
    centers = np.repeat([[0, 0], [8, 0], [4, 6.93]], [20_000, 200, 200], axis=0)
    X = centers + np.random.default_rng(0).normal(size=centers.shape)
    left, right = panels(1, (9, 4.2))
    draw(left, "KMeans(3)", X, KMeans(3, random_state=0).fit_predict(X))
    draw(right, "ISODATA()", X, ISODATA(random_state=0).fit_predict(X))
    return left


def kernel():
    shapes = {
        "rbf": make_circles(600, factor=0.35, noise=0.05, random_state=0)[0],
        "neighbors": make_moons(600, noise=0.05, random_state=0)[0],
    }
    for (left, right), (name, X) in zip(panels(2, (8, 7)), shapes.items(), strict=True):
        draw(left, "KMeans(2)", X, KMeans(2, random_state=0).fit_predict(X))
        labels = KernelKMeans(2, kernel=name, random_state=0).fit_predict(X)
        draw(right, f'KernelKMeans(2, kernel="{name}")', X, labels)
    return left


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for picture in sites, mini_batch, isodata, kernel:
        save(picture(), folder / f"{picture.__name__.replace('_', '-')}.png")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "docs/images"))
