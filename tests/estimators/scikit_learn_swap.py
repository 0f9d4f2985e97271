"""A pytest plug-in that runs scikit-learn's own k-means tests on Kentron's names."""

import sklearn.cluster

import kentron

NAMES = {"KMeans", "MiniBatchKMeans", "k_means", "kmeans_plusplus"}

LEFT_OUT = {
    # These use names that are private to scikit-learn.
    "test_sample_weight_init",
    "test_sample_weight_zero",
    "test_kmeans_tol_scaled_by_mean_feature_variance",
    "test_kmeans_blas_limited_in_openmp_loop",
    # It expects 64-bit indices to be refused.
    "test_kmeans_plusplus_sparse_int64_indices",
}


def pytest_configure():
    for name in NAMES:
        setattr(sklearn.cluster, name, getattr(kentron, name))


def pytest_collection_modifyitems(items):
    """Keep the cases that use one of our names."""

    def uses_ours(item):
        parameters = getattr(item, "callspec", None) and item.callspec.params.values()
        classes = kentron.KMeans, kentron.MiniBatchKMeans
        named = NAMES & set(item.function.__code__.co_names)
        return named or any(value is ours for value in parameters or () for ours in classes)

    items[:] = [item for item in items if uses_ours(item) and item.originalname not in LEFT_OUT]
