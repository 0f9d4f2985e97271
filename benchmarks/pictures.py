"""Each picture, through to its PNG, against the Matplotlib and scikit-learn script for it."""

import io
import tempfile
from functools import partial

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.animation import PillowWriter
from sklearn import cluster, metrics
from sklearn.decomposition import PCA

import kentron
from benchmarks.harness import heading, mixture, ms, race, row
from kentron import plot

GIF_STEPS = 5


def flat(X):
    X = np.asarray(X)
    if X.shape[1] == 1:
        return np.column_stack([X, np.random.default_rng(0).uniform(-1, 1, len(X))])
    return X if X.shape[1] == 2 else PCA(2).fit_transform(X)


def clusters(X, labels):
    points, ax = flat(X), pyplot.subplots(figsize=(7, 5.5))[1]
    ax.scatter(*points.T, c=labels % 10, cmap="tab10", s=8, alpha=0.8, linewidths=0)
    centers = pd.DataFrame(points).groupby(labels).mean().to_numpy()
    ax.scatter(*centers.T, marker="X", c="black")
    for name, center in enumerate(centers if len(centers) <= 200 else ()):
        ax.text(*center, str(name))
    ax.set(xlabel="Component 1", ylabel="Component 2")


def silhouette(X, labels):
    values, top = metrics.silhouette_samples(X, labels), 0
    names, middles = np.unique(labels), []
    ax = pyplot.subplots(figsize=(6, np.clip(0.16 * len(names), 4.5, 9)))[1]
    for name in names:
        bars = np.sort(values[labels == name])
        ax.fill_betweenx(top + np.arange(len(bars)), 0, bars)
        middles.append(top + len(bars) / 2)
        top += len(bars) + 2
    ax.axvline(values.mean(), linestyle="--")
    stride = -(-len(middles) // 25)
    ax.set_yticks(middles[::stride], range(0, len(middles), stride))
    ax.set(xlabel="Silhouette", ylabel="Cluster", title=f"Mean silhouette {values.mean():.2f}")


def profiles(X, labels):
    table = pd.DataFrame(X)
    means = table.groupby(labels).mean()
    effects = (means - table.mean()) / table.std()
    kept = (effects.max() - effects.min()).nlargest(25).index.sort_values()
    size = min(4 + 0.9 * len(means), 16), max(1.2 + 0.3 * len(kept), 3)
    figure, ax = pyplot.subplots(figsize=size)
    image = ax.imshow(effects[kept].T, cmap="RdBu_r", vmin=-2.5, vmax=2.5, aspect="auto")
    figure.colorbar(image, label="Standard deviations from the whole")
    for (x, y), mean in np.ndenumerate(means[kept] if len(means) <= 15 else np.zeros((0, 0))):
        ax.text(x, y, f"{mean:.3g}", ha="center", va="center", size=9)
    ax.set_yticks(range(len(kept)), kept)
    ax.set(xticks=means.index[:: -(-len(means) // 25)], xlabel="Cluster")


def steps(X, k):
    """The first steps, and then the end."""
    points, centers = flat(X), cluster.kmeans_plusplus(np.asarray(X), k, random_state=0)[0]
    for number, ax in enumerate(pyplot.subplots(2, 4, figsize=(12, 5.4))[1].flat):
        if number % 2:
            model = cluster.KMeans(k, init=centers, max_iter=300 if number == 7 else 1).fit(X)
            centers = model.cluster_centers_
        paint = model.labels_ % 10 if number else np.zeros(len(X))
        ax.scatter(*points.T, c=paint, cmap="tab10", s=4, alpha=0.7, linewidths=0)
        ax.scatter(*flat(centers).T, marker="X", c="black")
        ax.set(title=f"Step {number}", xticks=[], yticks=[])


def gif(X, k, path):
    """Two frames for each step."""
    points, centers = flat(X), cluster.kmeans_plusplus(np.asarray(X), k, random_state=0)[0]
    figure, ax = pyplot.subplots(figsize=(6, 4.5))
    dots, crosses = ax.scatter(*points.T, s=4), ax.scatter([], [], marker="X", c="black")
    with (writer := PillowWriter(2)).saving(figure, path, dpi=90):
        for number in range(2 * GIF_STEPS + 2):
            if number % 2:
                model = cluster.KMeans(k, init=centers, max_iter=1).fit(X)
                dots.set_color(pyplot.cm.tab10(model.labels_ % 10))
                centers = model.cluster_centers_
            crosses.set_offsets(flat(centers))
            ax.set_title(f"Step {number}")
            writer.grab_frame()
    pyplot.close(figure)


def choice(found):
    table, axes = found.table, pyplot.subplots(1, 3, figsize=(11.1, 3.1))[1]
    for ax, name in zip(axes, ("inertia", "gap", "silhouette"), strict=True):
        ax.errorbar(table["k"], table[name], table["gap_se"] if name == "gap" else None, marker="o")
        ax.axvline(found.k, linestyle="--")
        ax.set(title=name, xlabel="Number of clusters, k")
    axes[0].set_yscale("log" if table["inertia"][0] > 10 * table["inertia"][-1] else "linear")


def sites(found):
    ax, k = pyplot.subplots(figsize=(9, 6))[1], len(found.sites)
    sizes = 2 + 100 * found.weights / found.weights.max()
    paints = {"c": found.labels % 10, "cmap": "tab10", "alpha": 0.8, "linewidths": 0}
    dots = ax.scatter(*found.places.T[::-1], s=sizes, **paints)
    ax.scatter(*found.sites.T[::-1], marker="X", c="black")
    for name, site in enumerate(found.sites if k <= 200 else ()):
        ax.text(*site[::-1], str(name))
    if k <= 20:
        ax.legend(*dots.legend_elements(), loc="upper left", bbox_to_anchor=(1, 1))
    ax.set(title=f"{k} sites: {found.mean_km:.0f} km on average", aspect="equal")
    ax.grid()


def saved(draw, *arguments):
    """Scripts get a tight layout, so that their labels too stay in the picture."""
    draw(*arguments)
    figure = pyplot.gcf()
    if draw.__module__ == __name__:
        figure.tight_layout()
    figure.savefig(io.BytesIO(), format="png")
    pyplot.close(figure)


def empty_axes(n_rows, n_columns, size):
    figure = pyplot.subplots(n_rows, n_columns, figsize=size)[0]
    if n_rows > 1:
        pyplot.setp(figure.axes, xticks=[], yticks=[])
    figure.savefig(io.BytesIO(), format="png")
    pyplot.close(figure)


def labeled(X, k):
    return X, kentron.KMeans(k, max_iter=5, search="off", random_state=0).fit_predict(X)


def cases():
    """Yield a function's name, the input's, the arguments, and the shape of its empty figure."""
    random, one = np.random.default_rng(3), (1, 1, (7, 5.5))
    small, wide = labeled(mixture(400, 4, 4, 3), 4), labeled(mixture(3000, 600, 8, 3), 8)
    frame = labeled(pd.DataFrame(mixture(8000, 12, 10, 3).astype("f4")), 10)
    large, noise = (
        labeled(mixture(300_000, 20, 12, 3), 12),
        labeled(random.random((20_000, 2)), 10_000),
    )
    yield "clusters", "400 x 4, k=4", small, one
    yield "clusters", "3,000 x 600, k=8", wide, one
    yield "clusters", "20,000 x 2 noise, k=10,000", noise, one
    yield "clusters", "300,000 x 20, k=12", large, one
    yield "silhouette", "400 x 4, k=4", small, (1, 1, (6, 4.5))
    yield "silhouette", "8,000 x 12 frame, k=10", frame, (1, 1, (6, 4.5))
    yield "silhouette", "4,000 x 2 noise, k=2,000", labeled(noise[0][:4000], 2000), (1, 1, (6, 9))
    yield "steps", "400 x 4, k=4", (small[0], 4), (2, 4, (12, 5.4))
    yield "steps", "100,000 x 1, k=2", (large[0][:100_000, :1], 2), (2, 4, (12, 5.4))
    yield "profiles", "400 x 4, k=4", small, (1, 1, (7.6, 3))
    yield "profiles", "3,000 x 600, k=8", wide, (1, 1, (11.2, 8.7))
    yield "profiles", "300,000 x 20, k=12", large, (1, 1, (14.8, 7.2))
    found = kentron.choose_k(small[0], random_state=0)
    yield "choice", f"k from 1 to {found.table['k'][-1]}", (found,), (1, 3, (11.1, 3.1))
    for n, k in (300, 2), (200_000, 100):
        places, weights = mixture(n, 2, 30, 3) + np.array([45, 10]), random.lognormal(size=n)
        found = kentron.choose_sites(*places.T, k, weights=weights)
        yield "sites", f"{n:,} places, k={k}", (found,), (1, 1, (9, 6))


def run():
    pyplot.switch_backend("agg")
    heading("Pictures", "Picture", "Data", "Kentron", "The script", "Ratio", "Empty axes")
    for name, data, arguments, shape in cases():
        draws = {"ours": getattr(plot, name), "theirs": globals()[name]}
        calls = {key: partial(saved, draw, *arguments) for key, draw in draws.items()}
        ours, theirs, least = race(calls | {"empty": partial(empty_axes, *shape)}, 2)[0].values()
        row(name, data, ms(ours), ms(theirs), f"{theirs / ours:.1f}x", ms(least))
    with tempfile.TemporaryDirectory() as folder:
        X, path = mixture(2000, 2, 8, 3), f"{folder}/steps.gif"
        options = {"init": "random", "max_iter": GIF_STEPS, "random_state": 0, "gif": path}
        calls = {"ours": partial(plot.steps, X, 8, **options), "theirs": partial(gif, X, 8, path)}
        ours, theirs = race(calls, 2)[0].values()
        row("steps, as a GIF", "2,000 x 2, k=8", ms(ours), ms(theirs), f"{theirs / ours:.1f}x", "")
