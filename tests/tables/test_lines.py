"""Work on many columns at once gives what each would give alone."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

import kentron
from kentron.tables.lines import ranks_of

RANDOM = np.random.default_rng(0)
LINES = {
    "distinct": RANDOM.normal(size=(70, 1000)),
    "tied": RANDOM.integers(-3, 3, (5, 64)).astype(float),
    "signed zeros": RANDOM.choice([0.0, -0.0, 5e-324, -1e299], (3, 50)),
    "apart in the last bits": RANDOM.choice([-1, 1], (4, 1)) + RANDOM.random((4, 500)) * 1e-13,
}


@pytest.mark.parametrize("method", ["average", "ordinal"])
@pytest.mark.parametrize("lines", LINES.values(), ids=LINES)
def test_ranks_are_scipys(lines, method):
    expected = rankdata(lines, method, axis=1) - (lines.shape[1] + 1) / 2
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    np.testing.assert_allclose(ranks_of(lines, method == "ordinal"), expected, atol=1e-12)


def test_each_of_many_long_columns_keeps_its_own_scale_gaps_and_means():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        random.random((9000, 20)) * np.arange(1, 21), columns=[*"abcdefghijklmnopqrst"]
    )
    table.loc[8999, "t"] = table.loc[[0, 5000], "i"] = np.nan
    result = kentron.segment(table, 3)
    expected = (table.fillna(table.median()) - table.mean()) / table.std(ddof=0)
    distances = np.linalg.norm(expected - result.model.centers[result.labels], axis=1)
    np.testing.assert_allclose(result.distances, distances)
    np.testing.assert_allclose(result.profiles[list(table)], table.groupby(result.labels).mean())
    assert [note[:4] for note in result.assign(table).notes] == ["i: 2", "t: 1"]
