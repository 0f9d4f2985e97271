"""scikit-learn's checks of an estimator."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from kentron import ISODATA, KernelKMeans, MiniBatchKMeans

RANDOM_START = "a random start depends on the order of the rows"
GAPS = "a gap between clusters is judged by the number of rows, which repeats change"


def expected_failures(estimator):
    reason = GAPS if isinstance(estimator, ISODATA) else RANDOM_START
    return {
        "check_sample_weight_equivalence_on_dense_data": reason,
        "check_sample_weight_equivalence_on_sparse_data": reason,
    }


@parametrize_with_checks(
    [MiniBatchKMeans(3), ISODATA(3), KernelKMeans(3), KernelKMeans(3, kernel="neighbors")],
    expected_failed_checks=expected_failures,
)
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(estimator, check):
    check(estimator)
