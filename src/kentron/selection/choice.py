"""How many clusters the rows form, and why."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms.kmeans import polish
from kentron.algorithms.sample import sensitivity_sample
from kentron.backends.blas import serial_blas
from kentron.backends.checks import as_random_state, is_sparse
from kentron.backends.local import LocalRows
from kentron.backends.opening import open_rows
from kentron.backends.points import Array
from kentron.backends.rows import Rows
from kentron.selection.progress import progress_bar
from kentron.selection.scouting import scout
from kentron.selection.survey import Survey
from kentron.selection.sweep import USUAL_KS, check_ks
from kentron.selection.verdict import decide, rank

# Silhouettes cost rows x rows x columns, so wider data gets a smaller sample.
_SMALLEST_SAMPLE, _LARGEST_SAMPLE, _PAIR_BUDGET = 4096, 16384, 2**32
_SAMPLE_PER_CLUSTER = 32
_WIDEST_RANGE = 400


class Choice(NamedTuple):
    """What `choose_k` found.

    Attributes
    ----------
    k : int
        The number of clusters. It is 1 if the rows are one cloud.
    reason : str
        Why, in one or two sentences.
    table : dict of ndarray
        The scores of each k, in the columns "k", "inertia", "silhouette", "calinski_harabasz",
        "davies_bouldin", "gap", "gap_se" and "elbow".
    centers, labels : ndarray
        The fit on all rows, with the heaviest cluster first.
    runner_up : int or None
        A k that came close, or the best cut of a single cloud.
    weak : bool
        Whether the reason calls the evidence weak.
    """

    k: int
    reason: str
    table: dict[str, Array]
    centers: Array
    labels: Array
    runner_up: int | None
    weak: bool


@serial_blas
def choose_k(
    X: Any,
    ks: Iterable[int] | None = None,
    *,
    sample_weight: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    device: Any = None,
    verbose: int = 0,
    on_k: Callable[[int], None] | None = None,
) -> Choice:
    """Choose the number of clusters, say why, and fit it.

    Each k is scored by the sharpness of the error curve's elbow there, times its silhouette. The
    best k is accepted if the rows thin out between its clusters. If no good k passes, the rows are
    one cloud and the answer is 1.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_columns)
        The rows. Large data is sampled, and the table then holds estimates.
    ks : sequence of int, optional
        The numbers of clusters to choose from. By default the range starts at 1 to 10, and widens
        until the best k lies inside it, to at most 400 or half the number of rows.
    sample_weight : array-like of shape (n_rows,), optional
        Each row's weight. Only the ratios matter to the choice.
    random_state : int or NumPy generator, optional
        Makes the result repeat.
    n_jobs : int, optional
        The number of threads. By default, all usable cores.
    device : {"cpu", "cuda", "cuda:N"}, optional
        Where to pass over all the rows, as in `KMeans`. A CUDA tensor gets `labels` on its GPU.
    verbose : int, default=0
        Show a progress bar on standard error.
    on_k : callable, optional
        Called with each k of the table, once it is done.

    Returns
    -------
    Choice
        `k`, the `reason` in words, the `table` of scores, and the fit's `centers` and `labels`.

    Examples
    --------
    >>> import numpy as np
    >>> from kentron import choose_k
    >>> cloud = np.random.default_rng(0).normal(size=(300, 2))
    >>> choose_k(cloud, random_state=0).k
    1
    >>> choose_k(np.vstack([cloud, cloud + 8, cloud + [0, 16]]), random_state=0).k
    3
    """
    rows = open_rows(X, sample_weight, device, n_clusters=USUAL_KS, n_jobs=n_jobs)
    random, n = as_random_state(random_state), rows.count_weighty()
    ks = None if ks is None else check_ks(ks, n)
    survey = Survey(_sample(rows, n, ks[-1] if ks else 1, random), n, random, n_jobs)

    with progress_bar("Fitting each k", len(ks or range(USUAL_KS)), verbose) as bar:

        def report(k: int) -> None:
            bar.advance()
            if on_k is not None:
                on_k(k)

        for more in [ks] if ks else _widening_range(survey, random):
            bar.resize(len(survey.lines) + len(more))
            survey.add(more, report)

    k, reason, runner_up, weak = decide(survey)
    fitted = polish(rows, survey.fit(k).centers)
    return Choice(k, reason, survey.table(), fitted.centers, fitted.labels, runner_up, weak)


def _sample(rows: Rows, n_weighty: int, most_k: int, random: np.random.RandomState) -> LocalRows:
    width: float = rows.shape[1]
    if isinstance(rows, LocalRows) and is_sparse(rows.matrix):
        width = 4 * rows.matrix.nnz / rows.shape[0]  # each costs about four dense values
    size = min(
        max(math.isqrt(int(_PAIR_BUDGET / max(width, 1))), _SMALLEST_SAMPLE), _LARGEST_SAMPLE
    )
    size = max(size, _SAMPLE_PER_CLUSTER * most_k)
    is_few = isinstance(rows, LocalRows) and n_weighty <= size
    sample = sensitivity_sample(rows, rows.shape[0] if is_few else size, random)
    weights = sample.data.weights
    return sample if weights.all() else sample.subset(np.flatnonzero(weights), None)


def _widening_range(survey: Survey, random: np.random.RandomState) -> Iterable[range]:
    """Runs of k, each chosen once the survey has the one before."""
    data = survey.data
    most = min(max(len(data.points) // 2, 1), data.n_distinct, _WIDEST_RANGE)
    done = min(USUAL_KS, most)
    yield range(1, done + 1)
    wanted = most if data.has_few_values or done == most else scout(data, survey.fits, most, random)
    while True:
        best = max(rank(survey), default=None)
        wanted = min(max(wanted, best.k + 2 + best.k // 5 if best else 0), most)
        if wanted <= done:
            return
        yield range(done + 1, wanted + 1)
        done = wanted
