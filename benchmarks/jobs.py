"""The other commands and functions, against the pandas and scikit-learn scripts for their jobs."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import joblib
import kmedoids
import numpy as np
import pandas as pd
from sklearn import cluster
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import haversine_distances

import kentron
from benchmarks.drivers import towns
from benchmarks.harness import heading, mixture, ms, race, row
from benchmarks.tables import measure, mixed_table, python
from kentron.algorithms.globe import EARTH_RADIUS_KM, kilometers, to_places, to_vectors

# The commands' peers run this text, and the functions' peers call it.
PREPARE = """
from sklearn.cluster import KMeans
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

def preparation():
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    return make_column_transformer(
        (numbers, make_column_selector("^(?!id$)", dtype_include="number")),
        (OneHotEncoder(), make_column_selector("^(?!signup$)", dtype_exclude="number")),
    )
"""
exec(PREPARE, SCRIPT := {})

READ = """
import sys
import pandas as pd
table = pd.read_csv(sys.argv[1])
"""
ASSIGN = f"""{READ}
import joblib
table["cluster"] = joblib.load("model.joblib").predict(table)
table.to_csv("labeled.csv", index=False)
"""
CHOOSE_K = f"""{READ}{PREPARE}
from sklearn.metrics import silhouette_score
X = preparation().fit_transform(table)
for k in range(2, 11):
    model = KMeans(k, random_state=0).fit(X)
    print(k, model.inertia_, silhouette_score(X, model.labels_, sample_size=3000))
"""
SITES = f"""{READ}
from matplotlib import pyplot
from sklearn.cluster import KMeans
model = KMeans(8, random_state=0).fit(table[["lat", "lon"]], sample_weight=table["orders"])
table.assign(site=model.labels_).to_csv("labeled.csv", index=False)
pyplot.scatter(table["lon"], table["lat"], c=model.labels_, s=4)
pyplot.scatter(*model.cluster_centers_.T[::-1], marker="X")
pyplot.savefig("map.png", dpi=130)
"""


def pipeline(table, k):
    """It also profiles the clusters, as `segment` does."""
    steps = SCRIPT["preparation"](), cluster.KMeans(k, random_state=0)
    model = SCRIPT["make_pipeline"](*steps).fit(table)
    table.select_dtypes("number").groupby(labels := model[-1].labels_).mean()
    for name in table.select_dtypes(exclude="number").columns.difference(["signup"]):
        table[name].groupby(labels).value_counts(normalize=True)
    return model


def gap_loop(X, n_refs):
    def log_w(rows):
        return np.log([cluster.KMeans(k).fit(rows).inertia_ for k in range(1, 11)])

    random, scores = np.random.default_rng(0), PCA().fit_transform(X)
    box = scores.min(axis=0), scores.max(axis=0), scores.shape
    return np.mean([log_w(random.uniform(*box)) for _ in range(n_refs)], axis=0) - log_w(X)


def k_means_km(places, weights, k):
    vectors = to_vectors(places)
    model = cluster.KMeans(k, random_state=0).fit(vectors, sample_weight=weights)
    sites = to_vectors(to_places(model.cluster_centers_))
    return np.average(kilometers(vectors, sites[model.labels_]), weights=weights)


def faster_pam_km(places, weights, k):
    costs = haversine_distances(np.radians(places)) * (weights / weights.sum())[:, None]
    return kmedoids.fasterpam(costs, k, random_state=0).loss * EARTH_RADIUS_KM


def compare(job, data, ours, theirs, quality=None):
    seconds, found = race({"ours": ours, "theirs": theirs}, 2)
    more = [quality(*found.values())] if quality else []
    row(job, data, *map(ms, seconds.values()), f"{seconds['theirs'] / seconds['ours']:.2g}x", *more)


def save_models(table, k, folder):
    kentron.segment(table, k).save(folder / "segments")
    joblib.dump(pipeline(table, k), folder / "model.joblib")


def commands(folder):
    heading("The other commands", "Command", "Rows", "Kentron", "The script", "Ratio")
    save_models(mixed_table(600).to_pandas(), 5, folder)
    for n, rounds in (600, 2), (100_000, 1):
        places, weights = towns(n)
        mixed_table(n).write_csv(folder / "table.csv")
        orders = pd.DataFrame(places, columns=["lat", "lon"]).assign(orders=weights)
        orders.round(5).to_csv(folder / "places.csv", index=False)
        for command, script, file in [
            ("assign segments table.csv -o labeled.csv", ASSIGN, "table.csv"),
            ("choose-k table.csv", CHOOSE_K, "table.csv"),
            ("sites places.csv -k 8 --weight orders", SITES, "places.csv"),
        ]:
            name, *arguments = command.split()
            ours = [Path(sys.executable).with_name("kentron"), name, *arguments]
            quick, slow = (u.seconds for u in measure([ours, python(script, file)], folder, rounds))
            row(f"`{name}`", f"{n:,}", ms(quick), ms(slow), f"{slow / quick:.1f}x")


def functions(folder):
    heading("The other functions", "Call", "Data", "Kentron", "The script", "Ratio")
    noise = pd.DataFrame(np.random.default_rng(0).random((100_000, 8))).add_prefix("x")
    for name, X in ("150 x 4", mixture(150, 4, 3)), ("5,000 x 8 noise", noise[:5000]):
        ours = partial(kentron.gap_statistic, X, n_refs=5)
        compare("`gap_statistic`", name, ours, partial(gap_loop, X, 5))
    for name, table, k in [
        ("500 x 4, k=2", pd.DataFrame(mixture(500, 4, 3)).add_prefix("x"), 2),
        ("600 x 20 mixed, k=5", mixed_table(600).to_pandas(), 5),
        ("2,000 x 300, k=8", pd.DataFrame(mixture(2000, 300, 8)).add_prefix("x"), 8),
        ("100,000 x 8 noise, k=8", noise, 8),
        ("100,000 x 20 mixed, k=6", mixed_table(100_000).to_pandas(), 6),
    ]:
        save_models(table, k, folder)
        compare("`segment`", name, partial(kentron.segment, table, k), partial(pipeline, table, k))
        compare(
            "`load` and `assign`",
            name,
            lambda table=table: kentron.load(folder / "segments").assign(table),
            lambda table=table: joblib.load(folder / "model.joblib").predict(table),
        )


def sites():
    heading("choose_sites", "Peer", "Data", "Kentron", "The peer", "Ratio", "Mean km / its")
    for name, peer, candidates, shapes in [
        ("FasterPAM, among the rows", faster_pam_km, "rows", [(200, 12), (1000, 30), (4000, 8)]),
        ("KMeans, anywhere", k_means_km, None, [(200, 12), (300_000, 25)]),
    ]:
        for n, k in shapes:
            places, weights = towns(n)
            ours = partial(
                kentron.choose_sites, *places.T, k, weights=weights, candidates=candidates
            )
            theirs, data = partial(peer, places, weights, k), f"{n:,} places, k={k}"
            compare(name, data, ours, theirs, lambda found, km: f"{found.mean_km / km:.3f}")


def run():
    with tempfile.TemporaryDirectory() as name:
        functions(Path(name))
        sites()
        commands(Path(name))
