"""The methods that `segment` offers. Each one's module is imported only when it is used."""

import math
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kentron.algorithms.globe import EARTH_RADIUS_KM
from kentron.algorithms.progress import StepObserver
from kentron.backends.opening import check_device
from kentron.tables.columns import Floats, Indices
from kentron.tables.preparation import Preparation

Options = Mapping[str, Any]
Stored = Mapping[str, Any]  # Arrays, numbers and words, which a model file can hold.

_KERNELS = ("rbf", "poly", "linear", "neighbors")


class Job(NamedTuple):
    X: Floats
    k: int
    weights: Floats | None
    preparation: Preparation
    options: Options
    random_state: Any
    start: Floats | None = None
    share: float = 1.0  # Of the table's rows, where `X` is a sample.
    on_step: StepObserver | None = None
    device: str | None = None


class Fit(NamedTuple):
    centers: Floats
    labels: Any  # They may lie on a disk, or with Dask's workers.
    distances: Any  # Needed only of a method that `fits_all_rows`.
    stored: Stored
    reason: str = ""  # Why there are that many centers, if the method decided it.


@dataclass(frozen=True)
class Method:
    """A module of `kentron.algorithms`. A subclass adapts one that needs more than its options."""

    title: str
    module: str
    options: Mapping[str, str] = field(default_factory=dict)  # Each one's name in `fit`.
    stores: tuple[str, ...] = ()  # The fields of the fit that `predict` needs beside the centers.
    preparing: Options = field(default_factory=dict)  # Other defaults for `Choices`.
    first_k: int | None = None  # Where it finds its own count, the one to start from.
    needs_k: bool = False  # Whether `choose_k`, which runs k-means, would mislead it.
    takes_start: bool = True
    fits_all_rows: bool = False  # Whether wild rows count too, and the fit's labels are final.
    streams: bool = False  # Whether it fits on rows in a file, or on a GPU, and shows its steps.
    needs_all_rows: bool = False  # Whether a fit on a sample is of no use.
    has_modes: bool = False

    @property
    def algorithm(self) -> Any:
        return import_module(f"kentron.algorithms.{self.module}")

    def fit(self, job: Job) -> Fit:
        found = self._run(job)
        stored = {name: getattr(found, name) for name in self.stores}
        return Fit(found.centers, found.labels, found.distances, stored)

    def predict(self, X: Floats, centers: Floats, stored: Stored) -> tuple[Indices, Floats]:
        return self.algorithm.predict(X, centers, **stored)[:2]

    def for_choosing_k(self, job: Job) -> Job:
        """The rows and weights on which k-means sees the groups that this method would."""
        return job

    def is_sound(self, centers: Floats, stored: Stored) -> bool:
        """Whether what is stored fits the centers, as that from a file may not."""
        return True

    def _run(self, job: Job, **more: Any) -> Any:
        more |= {self.options[name]: value for name, value in job.options.items()}
        if job.start is not None:
            more["init"] = job.start
        if self.streams:
            more |= {"on_step": job.on_step, "device": job.device}
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*distinct")  # The caller counts the clusters.
                return self.algorithm.fit(
                    job.X, job.k, sample_weight=job.weights, random_state=job.random_state, **more
                )
        except ValueError as error:
            message = str(error)
            for ours, theirs in self.options.items():
                message = re.sub(f"The '{theirs}' parameter", flag(ours), message)
                message = message if ours == theirs else message.replace(theirs, flag(ours))
            raise ValueError(message) from None


class _Trimmed(Method):
    def for_choosing_k(self, job: Job) -> Job:
        return _without(job, self.fit(job).labels < 0)

    def is_sound(self, centers: Floats, stored: Stored) -> bool:
        return np.ndim(stored["radius"]) == 0 and stored["radius"] >= 0


class _Spherical(Method):
    def fit(self, job: Job) -> Fit:
        if job.X.shape[1] < 2:
            raise ValueError("One column gives rows no direction. Leave out --method spherical.")
        return super().fit(job)

    def for_choosing_k(self, job: Job) -> Job:
        X, is_blank = self.algorithm.directions(job.X)
        return _without(job._replace(X=X), is_blank)


def _without(job: Job, is_out: NDArray[np.bool_]) -> Job:
    return job._replace(weights=np.where(is_out, 0.0, 1.0 if job.weights is None else job.weights))


class _Geographic(Method):
    """Cosine k-means on places, with its centers on the ground and its distances along it."""

    def fit(self, job: Job) -> Fit:
        if not job.preparation.is_of_places:
            raise ValueError(
                "--method geographic takes just a latitude and a longitude. Name them in --columns."
            )
        found = super().fit(job)
        return found._replace(centers=EARTH_RADIUS_KM * found.centers)

    def predict(self, X: Floats, centers: Floats, stored: Stored) -> tuple[Indices, Floats]:
        labels, cosine_distances = super().predict(X, centers, stored)
        return labels, _km(cosine_distances)


def _km(cosine_distances: Floats) -> Floats:
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(cosine_distances / 2, 1)))


class _Prototypes(Method):
    """It is fitted on the levels' codes. As features, its modes are centers like any other."""

    def fit(self, job: Job) -> Fit:
        preparation = job.preparation
        categories = preparation.categories
        start = None if job.start is None else preparation.to_codes(job.start)
        found = self._run(
            job._replace(X=preparation.to_codes(job.X), start=start),
            categorical=range(-len(categories), 0),
            gamma=categories[0].mismatch if categories else 1.0,
        )
        return Fit(preparation.from_codes(found.centers), found.labels, None, {})

    def predict(self, X: Floats, centers: Floats, stored: Stored) -> tuple[Indices, Floats]:
        return METHODS["kmeans"].predict(X, centers, stored)


class _Kernel(Method):
    def fit(self, job: Job) -> Fit:
        kernel = job.options.get("kernel", "rbf")
        if kernel not in _KERNELS:
            raise ValueError(f"--kernel takes rbf, poly, linear or neighbors, not {kernel!r}.")
        return super().fit(job)

    def predict(self, X: Floats, centers: Floats, stored: Stored) -> tuple[Indices, Floats]:
        model = self.algorithm.KernelSolution(centers, None, None, 0.0, 0, **stored)
        return self.algorithm.predict(X, model)[:2]

    def is_sound(self, centers: Floats, stored: Stored) -> bool:
        (k, width), n, kernel = centers.shape, len(stored["landmarks"]), str(stored["kernel"])
        numbers = [stored[name] for name in self.stores[1:]]
        shapes = {"linear": [(k, width), (0,), (0,)], "neighbors": [(n, width), (n,), (n,)]}
        arrays = shapes.get(kernel, [(n, width), (n, k), (k,)])
        return (
            kernel in _KERNELS
            and list(map(np.shape, numbers)) == [(), (), (), *arrays]
            and all(np.isfinite(number).all() for number in numbers)
            and min(n, stored["width"]) > 0
            and (kernel != "neighbors" or set(stored["coefficients"]) <= set(range(k)))
        )


class _Isodata(Method):
    def fit(self, job: Job) -> Fit:
        found = self._run(job)
        moves, counts = found.history["move"], found.history["count"]
        splits, merges, drops = (counts[moves == m].sum() for m in ("split", "merge", "drop"))
        reason = (
            f"ISODATA found that number, starting from {job.k}: it split {splits:,} times, "
            f"merged {merges:,} and dropped {drops:,}."
        )
        return Fit(found.centers, found.labels, found.distances, {}, reason)


class _Constrained(Method):
    def fit(self, job: Job) -> Fit:
        even = (len(job.X) if job.weights is None else np.count_nonzero(job.weights)) / job.k
        limits = {name: size * job.share for name, size in job.options.items()}
        limits = {
            name: (math.floor if name == "min_size" else math.ceil)(size)
            for name, size in (limits or dict.fromkeys(self.options, even)).items()
        }
        return super().fit(job._replace(options=limits))


METHODS = {
    "kmeans": Method("k-means", "kmeans", streams=True),
    "minibatch": Method("mini-batch k-means", "minibatch"),
    "kmedians": Method("k-medians", "medians"),
    "kprototypes": _Prototypes("k-prototypes", "prototypes", has_modes=True),
    "geographic": _Geographic("k-means on the globe", "spherical", streams=True),
    "spherical": _Spherical(
        "spherical k-means", "spherical", preparing={"scale": "auto"}, streams=True
    ),
    "trimmed": _Trimmed(
        "trimmed k-means",
        "trimmed",
        options={"trim": "trim"},
        stores=("radius",),
        preparing={"outliers": "fence"},
        fits_all_rows=True,
    ),
    "constrained": _Constrained(
        "k-means with size limits",
        "constrained",
        options={"min_size": "size_min", "max_size": "size_max"},
        needs_k=True,
        fits_all_rows=True,
        needs_all_rows=True,
    ),
    "kernel": _Kernel(
        "kernel k-means",
        "kernel",
        options={"kernel": "kernel", "gamma": "gamma"},
        stores=("kernel", "width", "degree", "coef0", "landmarks", "coefficients", "offsets"),
        needs_k=True,
        takes_start=False,
        fits_all_rows=True,
    ),
    "isodata": _Isodata(
        "ISODATA",
        "isodata",
        options={"min_size": "min_size", "max_std": "max_std", "min_distance": "min_distance"},
        preparing={"guess_categories": False},  # It would find a gap between any two levels.
        first_k=8,
        takes_start=False,
    ),
}
OPTIONS = tuple(dict.fromkeys(name for method in METHODS.values() for name in method.options))


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def find_method(name: str) -> str:
    """A method's key, from a spelling such as k-medians, medians or TrimmedKMeans."""
    plain = re.sub(r"[\W_]", "", name.lower()).replace("modes", "prototypes")
    for key in plain, f"k{plain}", plain.removesuffix("kmeans"):
        if key in METHODS:
            return key
    raise ValueError(f"There is no method '{name}'. Choose one of {', '.join(METHODS)}.")


def check_options(name: str, options: Options) -> None:
    for option in options:
        if option not in METHODS[name].options:
            takers = " or ".join(key for key, method in METHODS.items() if option in method.options)
            raise ValueError(f"{flag(option)} goes with --method {takers}.")


def check_machines(name: str, device: str | None, scheduler: str | None) -> None:
    if device and scheduler:
        raise ValueError("--device cannot go with --scheduler. Leave out one of them.")
    if scheduler and name != "kmeans":
        raise ValueError(f"Only k-means runs on a Dask cluster. For {name}, leave out --scheduler.")
    if device and not METHODS[name].streams:
        takers = ", ".join(key for key, method in METHODS.items() if method.streams)
        raise ValueError(f"Only {takers} run on a GPU. For {name}, leave out --device.")
    check_device(device)
