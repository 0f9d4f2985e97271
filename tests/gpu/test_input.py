"""What users may pass, what they get back, and what they are told."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import reference
import torch
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_same_fit, mixture
from scipy import sparse

import kentron
from kentron import KMeans, SphericalKMeans
from kentron.backends.gpu.card import Card
from kentron.backends.opening import check_device, open_rows

X = mixture(120, 4, 3, seed=1)


def on_card(array):
    return torch.from_numpy(np.ascontiguousarray(array)).cuda()


def fit(rows, weights=None, **options):
    return KMeans(3, **{"init": X[:3], "max_iter": 2, **options}).fit(rows, sample_weight=weights)


@pytest.mark.parametrize("place", ["cuda", "cpu"])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "uint8", "int32", "bool"])
def test_every_type_gives_the_textbooks_steps(dtype, place):
    rows = torch.from_numpy(abs(X) * 20 * (X > 0)).to(place, getattr(torch, dtype))
    values = rows.double().cpu().numpy()
    start = np.unique(values, axis=0)[[0, 1, -1]]
    model = fit(rows, init=start)
    assert model.cluster_centers_.dtype == (np.float32 if dtype == "bfloat16" else np.float64)
    assert_allclose(model.cluster_centers_, reference.lloyd(values, start, 2), rtol=1e-7)
    assert isinstance(model.labels_, np.ndarray) == (place == "cpu")
    assert model.labels_.tolist() == reference.nearest(values, model.cluster_centers_).tolist()


def test_a_tensor_is_used_in_place_and_left_as_it_was():
    rows = on_card(X).requires_grad_()
    assert open_rows(rows, None).table.values.data_ptr() == rows.data_ptr()
    assert not fit(rows).distances_.requires_grad
    assert_array_equal(rows.detach().cpu().numpy(), X)


def test_any_layout():
    locked, expected = X.copy(), fit(X).labels_.tolist()
    locked.flags.writeable = False
    padded = on_card(np.append(0, X))
    for rows in on_card(X.T).T, on_card(X.repeat(2, axis=1))[:, ::2], padded[1:].view(X.shape):
        assert fit(rows).labels_.tolist() == expected
    for rows in locked, np.asfortranarray(X), X.tolist(), torch.tensor(X, requires_grad=True):
        assert fit(rows, device="cuda").labels_.tolist() == expected


def test_any_array_that_exports_dlpack(card, monkeypatch):
    rows = on_card(X)
    if card:
        monkeypatch.setattr(torch, "from_dlpack", lambda foreign: rows)
    exports = {"__dlpack__": rows.__dlpack__, "__dlpack_device__": lambda: (2, 0)}
    labels = fit(SimpleNamespace(shape=X.shape, **exports)).labels_
    assert labels.device == rows.device
    assert labels.tolist() == fit(X).labels_.tolist()


@pytest.mark.parametrize("place", [on_card, np.asarray])
def test_weights_and_starts_may_be_on_the_card(place):
    weights = np.arange(120, dtype=np.float32) % 3
    model = fit(place(X), on_card(weights), init=on_card(X[:3]))
    assert_allclose(model.cluster_centers_, reference.lloyd(X, X[:3], 2, weights), rtol=1e-13)
    for bad in -1, np.nan:
        weights[7] = bad
        with pytest.raises(ValueError, match="in row 7"):
            fit(place(X), on_card(weights))


def test_asking_for_the_cpu_fetches_the_rows():
    assert_same_fit(fit(on_card(X), device="cpu"), fit(X))


def test_a_model_pickles_and_then_serves_without_a_gpu(monkeypatch):
    model = pickle.loads(pickle.dumps(fit(X, device=torch.device("cuda:0"))))
    assert_array_equal(model.predict(X), model.labels_)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ValueError, match="finds no NVIDIA GPU"):
        model.predict(X)
    assert_array_equal(model.set_params(device=None).predict(X), model.labels_)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("place", "device"), [(on_card, None), (np.asarray, "cuda")])
def test_spherical_k_means_is_the_same_as_on_the_cpu(place, device, weighted):
    rows = X * 10.0 ** np.linspace(-200, 200, len(X))[:, None]
    rows[5], weights = 0, np.arange(120.0) % 3 if weighted else None
    plain = SphericalKMeans(3, random_state=0).fit(rows, sample_weight=weights)
    model = SphericalKMeans(3, random_state=0, device=device).fit(place(rows), None, weights)
    assert isinstance(model.labels_, np.ndarray) == (device is not None)
    assert model.labels_.tolist() == model.predict(place(rows)).tolist() == plain.labels_.tolist()
    assert_allclose(model.cluster_centers_, plain.cluster_centers_, atol=1e-14)
    assert_allclose(model.transform(place(rows)).tolist(), plain.transform(rows), atol=1e-14)
    assert model.score(place(rows), sample_weight=weights) == pytest.approx(-plain.inertia_)
    rows[9, 2] = np.nan
    with pytest.raises(ValueError, match="NaN in row 9, column 2"):
        model.predict(place(rows))


def test_every_other_method_says_that_it_needs_the_host():
    rows, runs_there = on_card(X), ("KMeans", "SphericalKMeans")
    classes = [getattr(kentron, name) for name in kentron.__all__ if name not in runs_there]
    calls = [cls(2).fit for cls in classes if hasattr(cls, "fit_predict")]
    assert len(calls) >= 7
    calls += [kentron.elbow, kentron.gap_statistic, lambda X: kentron.kmeans_plusplus(X, 2)]
    for call in *calls, lambda X: kentron.silhouette_score(X, np.arange(120) % 2):
        with pytest.raises(TypeError, match="Only KMeans, SphericalKMeans and choose_k run on"):
            call(rows)


@pytest.mark.parametrize(
    ("make", "device", "error", "message"),
    [
        (lambda: sparse.csr_array(X), "cuda", TypeError, "Sparse rows run only on the CPU"),
        (lambda: on_card(X + 0j), None, ValueError, "must hold real numbers"),
        (lambda: on_card(X[0]), None, ValueError, "must have rows and columns"),
        (lambda: on_card(X[:0]), None, ValueError, "must have rows and columns"),
        (lambda: torch.zeros(9, 4, device="meta"), None, ValueError, "no NVIDIA GPU"),
        (lambda: torch.eye(4).to_sparse(), None, TypeError, "sparse tensor"),
        (lambda: np.zeros((3, 2**20 + 1)), "cuda", ValueError, "the most for a GPU"),
        (lambda: X, "cuda:99", ValueError, "There is no cuda:99"),
        (lambda: on_card(X), "cuda:99", ValueError, "X is on cuda:0"),
        (lambda: on_card(X), "gpu", ValueError, "'device' parameter"),
    ],
)
def test_what_cannot_run_is_refused(make, device, error, message):
    with pytest.raises(error, match=message):
        fit(make(), device=device)


def test_an_old_card_is_refused(simulated):
    simulated.facts.major = 7
    with pytest.raises(ValueError, match=r"compute capability 7\.0"):
        check_device("cuda")


def test_rows_larger_than_the_card_stream_to_the_same_bits(card, monkeypatch, tmp_path):
    np.save(tmp_path / "rows.npy", mixture(1000, 8, 3))
    rows, weights = np.load(tmp_path / "rows.npy", "r"), np.arange(1000) % 4
    options = {"init": rows[:3], "device": "cuda"}
    whole = fit(rows, weights, **options)
    distances = whole.transform(rows)
    monkeypatch.setattr(Card, "free_bytes", lambda self: 2**17)
    assert not open_rows(rows, weights, "cuda").table.is_resident
    streamed = fit(rows, weights, **options)
    for name in "cluster_centers_", "labels_", "distances_":
        assert_array_equal(getattr(streamed, name), getattr(whole, name))
    assert_array_equal(streamed.transform(rows), distances)


def test_running_out_of_memory_names_the_way_out(simulated):
    rows, simulated.free_bytes = on_card(X), 256
    with pytest.raises(MemoryError, match=r"ran out of memory.* streams them in blocks"):
        fit(rows)


def test_a_step_waits_for_the_card_once_and_launches_little(simulated):
    def count(n_steps):
        simulated.events.clear()
        assert fit(rows, max_iter=n_steps, tol=0).n_iter_ == n_steps
        return simulated.events.copy()

    rows = on_card(np.random.default_rng(0).normal(size=X.shape))
    assert count(4) - count(3) == {"waits": 1, "launches": 8}
