"""Types in which a sum or a difference would wrap around or overflow."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from kentron import ISODATA, KernelKMeans, MiniBatchKMeans

FITS = {
    "fit": lambda X: MiniBatchKMeans(2, random_state=0).fit(X).cluster_centers_,
    "partial_fit": lambda X: MiniBatchKMeans(2, random_state=0).partial_fit(X).cluster_centers_,
    "isodata": lambda X: ISODATA(2, max_std=20, random_state=0).fit(X).cluster_centers_,
    "kernel": lambda X: KernelKMeans(2, random_state=0).fit(X).means_,
}


@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
def test_bytes(fit):
    assert_allclose(np.sort(fit(np.uint8([[0], [3], [250], [255]])).ravel()), [1.5, 252.5])


@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
def test_float32_map_coordinates(fit):
    X = np.float32([[430000, 5400000 + north] for north in (0, 10, 20, 200, 210, 220)])
    assert (np.sort(fit(X)[:, 1]) - 5400000).tolist() == [10, 210]
