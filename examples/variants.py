"""Draw five variants beside plain k-means: python examples/variants.py [FOLDER]"""

import sys
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from pictures import save

from kentron import (
    ConstrainedKMeans,
    KMeans,
    KMedians,
    KPrototypes,
    SphericalKMeans,
    TrimmedKMeans,
    plot,
)

CORNERS = np.array([[0, 0], [8, 0], [4, 7]])


def directions(random):
    angles = random.choice([0.2, 0.75, 1.3], 900) + random.normal(0, 0.07, 900)
    X = np.column_stack([np.cos(angles), np.sin(angles)]) * random.uniform(0.3, 6, (900, 1))
    return X, X, SphericalKMeans(3, random_state=0)


def long_tails(random):
    X = CORNERS.repeat(200, axis=0) + random.normal(size=(600, 2))
    X[:45] += random.normal([26, 10], 5, (45, 2))
    return X, X, KMedians(3, random_state=0)


def outliers(random):
    groups = CORNERS.repeat(200, axis=0) + random.normal(size=(600, 2))
    X = np.vstack([groups, random.uniform([-20, -12], [45, 35], (30, 2))])
    return X, X, TrimmedKMeans(3, trim=0.05, random_state=0)


def categories(random):
    """K-means gets the category as the code that the picture shows, blurred, on its y axis."""
    ride = random.integers(3, size=600)
    age = random.normal(np.array([34, 40, 46])[ride], 6)
    rows = list(zip(age, np.array(["bike", "bus", "car"])[ride], strict=True))
    shown = np.column_stack([age, ride + random.uniform(-0.25, 0.25, 600)])
    return shown, rows, KPrototypes(3, gamma=300, random_state=0)


def sizes(random):
    X = CORNERS.repeat([600, 150, 150], axis=0) + random.normal(0, 1.4, (900, 2))
    return X, X, ConstrainedKMeans(3, size_max=300, random_state=0)


def draw(name, shown, rows, model, folder):
    _, axes = pyplot.subplots(1, 2, figsize=(8, 3.3), layout="constrained")
    plain = KMeans(3, random_state=0).fit(shown)
    for ax, fitted in zip(axes, (plain, model.fit(rows)), strict=True):
        centers = fitted.cluster_centers_ if name == "medians" else None
        columns = ["age", "ride"] if name == "prototypes" else ["x", "y"]
        plot.clusters(shown, fitted.labels_, centers, columns=columns, ax=ax)
        ax.set_title(type(fitted).__name__)
        if name == "prototypes":
            ax.set_aspect("auto")
            ax.set_yticks(range(3), ["bike", "bus", "car"])
    save(axes, folder / f"{name}.png")


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    examples = {
        "spherical": directions,
        "medians": long_tails,
        "trimmed": outliers,
        "prototypes": categories,
        "constrained": sizes,
    }
    for name, example in examples.items():
        draw(name, *example(np.random.default_rng(0)), folder)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "docs/images"))
