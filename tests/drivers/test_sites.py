"""choose_sites against brute force and the haversine formula."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from shared_data import shared_file

from kentron import choose_sites, plot
from kentron.algorithms import sites
from kentron.algorithms.globe import to_vectors
from kentron.backends import threads
from kentron.kernels import site_attempts


def haversine(places, others):
    (a, x), (b, y) = np.radians(places).T[:, :, None], np.radians(others).T
    half = np.sin((a - b) / 2) ** 2 + np.cos(a) * np.cos(b) * np.sin((x - y) / 2) ** 2
    return 2 * 6371.0088 * np.arcsin(np.sqrt(half))


def scattered(n, north, east, seed=0):
    random = np.random.default_rng(seed)
    places = np.column_stack([random.uniform(*north, n), random.uniform(*east, n)])
    return places, random.lognormal(size=n)


REGIONS = {
    "city": ((48.1, 48.11), (11.5, 11.52)),
    "date line": ((-25, -10), (170, 190)),
    "pole": ((80, 90), (-180, 180)),
    "world": ((-80, 80), (-180, 180)),
}
everywhere = pytest.mark.parametrize("region", REGIONS.values(), ids=REGIONS)


def test_five_of_the_largest_us_cities():
    cities = pd.read_csv(shared_file("tables/us_cities_top52.csv"))
    found = choose_sites(cities.lat, cities.lon, 5, weights=cities.Population, candidates="rows")
    best = {"New York", "Los Angeles", "Chicago", "Fort Worth", "Atlanta"}
    assert set(cities.City[found.chosen]) == best
    assert round(found.mean_km, 1) == 311.2
    assert choose_sites(cities.lat, cities.lon, 5, weights=cities.Population).mean_km < 311.2


@everywhere
def test_no_single_swap_pays(region):
    places, weights = scattered(300, *region)
    chosen = choose_sites(*places.T, 12, weights=weights, candidates="rows").chosen
    km = haversine(places, places)
    cost = weights @ km[:, chosen].min(axis=1)
    for site in range(12):
        others = km[:, np.delete(chosen, site)].min(axis=1, keepdims=True)
        assert (weights @ np.minimum(km, others)).min() >= cost * (1 - 1e-9)


@everywhere
@pytest.mark.parametrize("k", [1, 4])
def test_the_best_of_all_choices(region, k):
    (places, weights), (spots, _) = scattered(40, *region), scattered(16, *region, seed=1)
    km = haversine(places, spots)
    best = min(combinations(range(16), k), key=lambda some: weights @ km[:, some].min(axis=1))
    found = choose_sites(*places.T, k, weights=weights, candidates=spots)
    assert sorted(found.chosen) == list(best)
    assert_array_equal(found.labels, km[:, found.chosen].argmin(axis=1))
    assert_allclose(found.distances, km[:, best].min(axis=1))
    assert_allclose(found.mean_km, np.average(found.distances, weights=weights))
    assert found.p95_km == np.quantile(
        found.distances, 0.95, weights=weights, method="inverted_cdf"
    )
    assert (np.diff(found.demand) <= 0).all()


@everywhere
@pytest.mark.parametrize("k", [3, 11])
def test_each_attempt_is_a_plan_with_its_true_cost(region, k):
    """With more spots than a shortlist holds, and each of them twice."""
    places, weights = scattered(203, *region)
    spots, shares = np.tile(scattered(150, *region, seed=1)[0], (2, 1)), weights / weights.max()
    crew, start = threads.hire(1, 1, 1), np.arange(k) // 2 + np.arange(k) % 2 * 150
    search = site_attempts.new_search(crew, to_vectors(places), shares, to_vectors(spots), start)
    draws = np.random.default_rng(0).random((40, site_attempts.N_DRAWS))
    plans, costs, _ = site_attempts.attempt(crew, search, draws)
    assert all(len(set(plan)) == k for plan in plans)
    assert_allclose(costs * 6371.0088, shares @ haversine(places, spots)[:, plans].min(axis=2))
    assert_array_equal(search.chosen, plans[costs.argmin()])


@pytest.mark.parametrize("candidates", [None, "rows"])
@pytest.mark.parametrize("n", [5000, 60_000])
def test_many_rows_at_few_places(n, candidates):
    places, _ = scattered(40, *REGIONS["date line"])
    few = choose_sites(*places.T, 6, candidates=candidates)
    many = choose_sites(*np.tile(places, (n // 40, 1)).T, 6, candidates=candidates)
    assert_allclose(many.mean_km, few.mean_km, rtol=1e-4)
    assert choose_sites(*np.tile(places, (n // 40, 1)).T, 40, candidates=candidates).mean_km == 0


@everywhere
def test_a_free_site_is_the_median_of_its_places(region):
    places, weights = scattered(60, *region)
    found = choose_sites(*places.T, 3, weights=weights)
    for site, spot in enumerate(found.sites):
        mine = found.labels == site

        def cost(spot, mine=mine):
            return weights[mine] @ haversine(places[mine], spot[None])[:, 0]

        assert cost(spot) <= minimize(cost, spot, method="Nelder-Mead").fun * (1 + 1e-8)
    assert found.mean_km <= choose_sites(*places.T, 3, weights=weights, candidates="rows").mean_km
    assert_array_equal(sites.predict(*places.T, found.sites).labels, found.labels)


@pytest.mark.parametrize(("n", "k"), [(150, 40), (600, 3)])
def test_free_sites_are_no_worse_than_those_among_the_places(n, k):
    for seed in range(4):
        places, weights = scattered(n, *REGIONS["date line"], seed)
        free, bound = (
            choose_sites(*places.T, k, weights=weights, candidates=c) for c in (None, "rows")
        )
        assert free.mean_km <= bound.mean_km * (1 + 1e-12)


def test_the_date_line_and_the_poles():
    assert_allclose(choose_sites([0, 0], [178, -176], 1).sites, [[0, -179]], atol=1e-9)
    assert_allclose(choose_sites([-80] * 3, [0, 120, 240], 1).sites[0, 0], -90)
    assert choose_sites([90, 90, 5, 5], [0, 77, 180, -180], 2).mean_km == 0
    assert_allclose(choose_sites([0, 0], [0, 180], 1).mean_km, np.pi / 2 * 6371.0088)


def test_a_place_with_half_the_demand_is_the_site():
    found = choose_sites([10.1, 10.1, 12, 15], [20.3, 20.3, 25, 19], 1, weights=[2, 2, 1, 2])
    assert found.sites.tolist() == [[10.1, 20.3]]


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_weights_are_repeats(scale):
    places, _ = scattered(30, *REGIONS["pole"])
    times = np.arange(30) % 4
    weighted = choose_sites(*places.T, 3, weights=times * scale)
    repeated = choose_sites(*np.repeat(places, times, axis=0).T, 3)
    assert_allclose(weighted[3:5], repeated[3:5], rtol=1e-4)
    assert_allclose(weighted.demand, repeated.demand * scale)


@pytest.mark.parametrize("candidates", [None, "rows"])
def test_many_places_with_a_small_far_town(candidates):
    places, _ = scattered(9000, (40, 40.1), (10, 10.1))
    places[:5, 1] += 90
    found = choose_sites(*places.T, 12, candidates=candidates, n_jobs=1)
    assert found.demand[-1] == 5
    again = choose_sites(*places.T, 12, candidates=candidates, n_jobs=2)
    assert_array_equal(found.sites, again.sites)


@pytest.mark.parametrize("candidates", [None, "rows"])
def test_more_sites_than_places_with_demand(candidates):
    with pytest.warns(UserWarning, match="Only 2 of the 4 sites"):
        found = choose_sites([1, 1, 4, 9], [0] * 4, 4, weights=[1, 1, 1, 0], candidates=candidates)
    assert found.mean_km == 0
    assert found.summary()[-1]["mean_km"] is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"latitude": [0, 120]}, "row 1.*swapped"),
        ({"longitude": [np.nan, 0]}, "longitude is nan in row 0"),
        ({"longitude": ["0", "east"]}, "decimal degrees"),
        ({"latitude": [0]}, "1 latitudes but 2 longitudes"),
        ({"k": 3}, "only 2 places"),
        ({"weights": [1, -1]}, "The weight is -1.0 in row 1"),
        ({"candidates": "all"}, "'rows'"),
        ({"candidates": [1, 2]}, "two columns"),
        ({"candidates": [[1, 2]]}, "only 1 candidates"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        choose_sites(**{"latitude": [0, 1], "longitude": [0, 1], "k": 2, **change})


def test_geojson_puts_longitude_first(tmp_path):
    found = choose_sites([10, 10, -5], [350, 350, 20], 2, candidates="rows")
    found.to_geojson(tmp_path / "sites.geojson", names=['Zürich "1"', "b"])
    first, second = json.loads((tmp_path / "sites.geojson").read_bytes())["features"]
    assert first["geometry"] == {"type": "Point", "coordinates": [-10, 10]}
    assert (first["properties"]["name"], second["properties"]["demand"]) == ('Zürich "1"', 1)


@everywhere
def test_the_map_shows_every_place_and_keeps_names_as_text(region):
    places, weights = scattered(50, *region)
    found = choose_sites(*places.T, 2, weights=weights)
    ax = plot.sites(found, [r"$\bad$", "b"], ax=Figure().add_subplot())
    ax.figure.draw_without_rendering()
    assert r"$\bad$" in ax.get_legend().get_texts()[0].get_text()
    dots = ax.collections[0].get_offsets()
    assert len(dots) == 50
    assert all(ax.viewLim.contains(*dot) for dot in dots)
    if region != REGIONS["world"]:
        assert_allclose(
            np.hypot(*(dots[:, None] - dots).T).max(), haversine(places, places).max(), 0.02
        )
