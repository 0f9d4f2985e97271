"""Tables of latitudes and longitudes."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import haversine_distances

import kentron
from kentron.tables.columns import read_columns
from kentron.tables.places import read_places
from kentron.tables.reading import read_table
from kentron.tables.table import Reading

RNG = np.random.default_rng(0)
# One group lies across the date line, and one around the North Pole.
TABLE = {
    "name": [f"buoy {i}" for i in range(100)],
    "Longitude": np.r_[(RNG.normal(0, 2, 60) % 360) - 180, RNG.uniform(-180, 180, 40)],
    "Latitude": np.r_[RNG.normal(-17, 2, 60), RNG.uniform(87, 90, 40)],
}


def test_places_alone_are_clustered_on_the_globe(tmp_path):
    result = kentron.segment(TABLE)
    assert result.model.method == "geographic"
    assert result.labels.tolist() == [0] * 60 + [1] * 40
    middles = result.profiles["Latitude", "Longitude"].to_numpy()
    assert abs(middles[0, 1]) > 179
    assert middles[1, 0] > 89
    places = np.radians([TABLE["Latitude"], TABLE["Longitude"]]).T
    km = 6371.0088 * haversine_distances(places, np.radians(middles)).min(axis=1)
    assert np.allclose(result.distances, km)
    result.save(tmp_path)
    assert np.array_equal(kentron.load(tmp_path).assign(TABLE).labels, result.labels)


def test_a_row_with_no_place_gets_no_cluster():
    table = TABLE | {"Latitude": np.r_[[np.nan] * 9, 417.0, TABLE["Latitude"][10:]]}
    result = kentron.segment(table, 2)
    assert result.labels.tolist() == [-1] * 10 + [0] * 50 + [1] * 40
    assert result.to_frame()["distance"].null_count() == 10
    assert "10 rows with no valid place" in result.to_html()
    assert result.assign({"latitude": [None], "longitude": [3.0]}).labels.tolist() == [-1]


def test_places_beside_other_columns_are_numbers():
    table = TABLE | {"depth": RNG.uniform(1, 9, 100)}
    assert kentron.segment(table, 2).model.method == "kmeans"
    assert kentron.segment(table, 2, weight="depth").model.method == "geographic"


@pytest.mark.parametrize(
    "cell",
    [
        "-73.51",
        "-73,510",
        "(73.51)",
        "73.51-",
        "73.51 W",
        "W 73.51°",
        "73°30'36\"W",
        "73° 30.6' w",
        "286.49",
    ],
)
def test_spellings_of_an_angle(cell):
    columns = read_columns(read_table({"lat": ["40.5° N"], "lon": [cell]}, Reading()))
    assert np.allclose(read_places(*columns.values()), [[40.5, -73.51]])
