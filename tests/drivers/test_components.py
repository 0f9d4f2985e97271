import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import PCA

from kentron.algorithms.components import principal_components


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(200, 5), (4000, 300), (40, 900)])
def test_agrees_with_scikit_learn(shape, form):
    random = np.random.default_rng(0)
    X = random.normal(size=(shape[0], 3)) * [9, 5, 2] @ random.normal(size=(3, shape[1]))
    X = np.maximum(X + random.normal(size=shape) * 0.1, 0)
    expected = PCA(2, svd_solver="full").fit(X)
    found = principal_components(form(X), 2)
    shares = found.variances / found.total_variance
    assert shares == pytest.approx(expected.explained_variance_ratio_)
    np.testing.assert_allclose(found.project(form(X)), expected.transform(X), atol=1e-3)


def test_weights_act_like_repeats_and_lift_undoes_project():
    random = np.random.default_rng(0)
    X, counts = random.normal(size=(50, 3)) + 1e6, random.integers(1, 5, 50)
    weighted = principal_components(X, 3, counts.astype(float))
    repeated = principal_components(X.repeat(counts, axis=0), 3)
    np.testing.assert_allclose(weighted.project(X), repeated.project(X), atol=1e-8)
    np.testing.assert_allclose(weighted.lift(weighted.project(X)), X, rtol=1e-14)
