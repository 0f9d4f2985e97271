"""Draw the pictures of the manual from generated data: python examples/pictures.py [FOLDER]"""

import io
import sys
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from PIL import Image

from kentron import KMeans, choose_k, plot


def groups(n_rows, n_columns, k, distance, seed):
    """Gaussian groups of uneven size and spread, with centers at least `distance` apart."""
    random = np.random.default_rng(seed)
    centers, side = np.zeros((1, n_columns)), 1.0
    while len(centers) < k:
        center = random.uniform(-side, side, n_columns)
        if np.linalg.norm(centers - center, axis=1).min() >= distance:
            centers = np.vstack([centers, center])
        side *= 1.0005
    members = random.choice(k, n_rows, p=random.dirichlet(np.full(k, 8.0)))
    spreads = random.uniform(0.7, 1.2, (k, n_columns))
    return centers[members] + random.normal(size=(n_rows, n_columns)) * spreads[members]


def save(axes, path):
    """A palette of 256 colors makes the file a third of the size."""
    figure, drawn = np.ravel(axes)[0].figure, io.BytesIO()
    figure.savefig(drawn, format="png", dpi=100)
    pyplot.close(figure)
    Image.open(drawn).convert("RGB").quantize(dither=Image.Dither.NONE).save(path, optimize=True)


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    X = groups(2500, 2, 7, 5.5, seed=1)
    found = choose_k(X, random_state=0)
    print(found.reason)
    save(plot.clusters(X, found.labels, found.centers), folder / "clusters.png")
    save(plot.choice(found), folder / "choice.png")
    save(plot.silhouette(X, found.labels), folder / "silhouette.png")

    X = groups(3000, 12, 5, 7, seed=0)
    labels = KMeans(5, random_state=0).fit_predict(X)
    save(plot.clusters(X, labels, dims=3), folder / "clusters-3d.png")

    X = groups(1_000_000, 2, 100, 5, seed=0)
    labels = KMeans(100, random_state=0).fit_predict(X)
    save(plot.clusters(X, labels), folder / "million.png")

    X = groups(500, 2, 4, 5, seed=2)
    run = {"init": "random", "random_state": 3}
    save(plot.steps(X, 4, **run), folder / "steps.png")
    plot.steps(X, 4, gif=folder / "steps.gif", **run)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "docs/images"))
