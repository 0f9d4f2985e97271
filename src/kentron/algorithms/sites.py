"""Where to put k stores or depots."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kentron.algorithms import kmeans, site_search
from kentron.algorithms.globe import as_places, kilometers, to_places, to_vectors
from kentron.backends.checks import as_random_state, as_weights, check_count, invalid
from kentron.backends.local import as_points, read_only
from kentron.backends.points import Array, Nearest
from kentron.kernels.quantiles import quantile


class Sites(NamedTuple):
    """What `choose_sites` found. The site with the most demand comes first.

    Attributes
    ----------
    sites : ndarray of shape (k, 2)
        Each site's latitude and longitude.
    labels, distances : ndarray of shape (n_places,)
        Each place's nearest site, and the km to it.
    mean_km, p95_km : float
        The weighted mean distance, and that within which 95% of the demand lies.
    demand : ndarray of shape (k,)
        The weight that each site serves.
    chosen : ndarray of shape (k,) or None
        Each site's row among the candidates, if there were any.
    places, weights : ndarray
        The input's latitudes and longitudes, and its demand.
    """

    sites: Array
    labels: Array
    distances: Array
    mean_km: float
    p95_km: float
    demand: Array
    chosen: Array | None
    places: Array
    weights: Array

    @property
    def centers(self) -> Array:
        return self.sites

    @property
    def inertia(self) -> float:
        """The weighted sum of the distances."""
        return self.mean_km * float(self.demand.sum())

    def __repr__(self) -> str:
        return f"Sites(k={len(self.sites)}, mean_km={self.mean_km:.4g}, p95_km={self.p95_km:.4g})"

    def summary(self, names: Sequence[Any] | None = None) -> list[dict[str, Any]]:
        """A dict for each site: its position, places, demand, share, mean km and 95th percentile.

        `names` has one entry a site.
        """
        k = len(self.sites)
        if names is not None and len(names) != k:
            raise ValueError(f"There are {len(names)} names for {k} sites. Give one for each.")
        order = np.argsort(self.labels, kind="stable")
        members = np.split(order, np.searchsorted(self.labels[order], np.arange(1, k)))
        lines = []
        for site, served in enumerate(members):
            mean, p95 = _reach(self.distances[served], self.weights[served])
            lines.append(
                {
                    "site": site,
                    **({} if names is None else {"name": str(np.asarray(names, object)[site])}),
                    **({} if self.chosen is None else {"candidate": int(self.chosen[site])}),
                    "latitude": float(self.sites[site, 0]),
                    "longitude": float(self.sites[site, 1]),
                    "places": len(served),
                    "demand": float(self.demand[site]),
                    "share": float(self.demand[site] / self.demand.sum()),
                    "mean_km": mean,
                    "p95_km": p95,
                }
            )
        return lines

    def to_geojson(
        self, path: str | Path | None = None, *, names: Sequence[Any] | None = None
    ) -> dict[str, Any]:
        """The sites as GeoJSON points with their `summary`. Also written to `path`, if given."""
        features = [
            {
                "type": "Feature",
                "geometry": {"type": "Point", "coordinates": [line["longitude"], line["latitude"]]},
                "properties": line,
            }
            for line in self.summary(names)
        ]
        collection = {"type": "FeatureCollection", "features": features}
        if path is not None:
            text = json.dumps(collection, indent=1, ensure_ascii=False, allow_nan=False)
            Path(path).write_text(text + "\n", encoding="utf-8")
        return collection


def choose_sites(
    latitude: Any,
    longitude: Any,
    k: int,
    *,
    weights: Any = None,
    candidates: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Sites:
    """Find `k` sites with the least weighted great-circle distance from each place to its nearest.

    Parameters
    ----------
    latitude, longitude : array-like of shape (n_places,)
        In degrees. Longitudes may run from -180 to 180, or from 0 to 360.
    k : int
        The number of sites.
    weights : array-like of shape (n_places,), optional
        Each place's demand, such as its population. By default 1.
    candidates : "rows" or array-like of shape (n_candidates, 2), optional
        Where a site may be: at the places themselves, or at these latitudes and longitudes. By
        default, anywhere.
    random_state : int, RandomState, Generator or None, default=0
        For the search, which is a heuristic.
    n_jobs : int or None, default=None
        The most threads to use.

    Returns
    -------
    Sites
        With `sites`, `labels`, `distances`, `mean_km`, `p95_km`, `demand` and `chosen`, and the
        methods `summary` and `to_geojson`. `kentron.plot.sites` draws it.

    Examples
    --------
    >>> from kentron import choose_sites
    >>> found = choose_sites([0, 0, 0, 60], [178, 179, -176, 10], 2, candidates="rows")
    >>> found.sites.tolist(), found.demand.tolist()
    ([[0.0, 179.0], [60.0, 10.0]], [3.0, 1.0])
    """
    places, k = as_places(latitude, longitude), check_count("k", k)
    weights = _check_weights(weights, len(places))
    options = _check_candidates(candidates, places)
    if k > (most := len(places if options is None else options)):
        what = "places" if options is None or options is places else "candidates"
        raise ValueError(f"k is {k}, but there are only {most} {what}. Ask for fewer sites.")
    random, vectors, shares = as_random_state(random_state), to_vectors(places), _shares(weights)
    counted = slice(None) if shares.all() else shares > 0
    rows = as_points(vectors[counted], shares[counted], n_clusters=k, n_jobs=n_jobs)

    chosen = None
    if options is None:
        sites = _in_degrees(site_search.anywhere(rows, k, random), vectors, places, n_jobs)
    else:
        spots = vectors if options is places else to_vectors(options)
        chosen = site_search.among(rows, spots, k, random)
        sites = options[chosen]

    demand = np.bincount(
        kmeans.predict(vectors, to_vectors(sites), None, n_jobs).labels, weights, k
    )
    order = np.lexsort((sites[:, 1], sites[:, 0], -demand))
    sites, chosen = sites[order], None if chosen is None else chosen[order]
    labels, km = _nearest(vectors, sites, n_jobs)
    demand = np.bincount(labels, weights, k)
    if (n_used := np.count_nonzero(demand)) < k:
        message = f"Only {n_used} of the {k} sites serve any demand, so fewer would do as well."
        warnings.warn(message, stacklevel=2)
    mean, p95 = _reach(km, weights)
    return Sites(sites, labels, km, mean or 0.0, p95 or 0.0, demand, chosen, places, weights)


def predict(latitude: Any, longitude: Any, sites: Any, n_jobs: int | None = None) -> Nearest:
    """Each place's nearest site, its distance in km, and the sum of those."""
    vectors = to_vectors(as_places(latitude, longitude))
    labels, km = _nearest(vectors, _as_pairs(sites, "sites"), n_jobs)
    return Nearest(labels, km, float(km.sum()))


def _nearest(vectors: Array, sites: Array, n_jobs: int | None) -> tuple[Array, Array]:
    targets = to_vectors(sites)
    labels = kmeans.predict(vectors, targets, n_jobs=n_jobs).labels
    return labels, kilometers(vectors, targets.take(labels, axis=0))


def _in_degrees(sites: Array, vectors: Array, places: Array, n_jobs: int | None) -> Array:
    """A site that lies on a place gets that place's own digits."""
    labels, distances, _ = kmeans.predict(vectors, sites, n_jobs=n_jobs)
    degrees = to_places(sites)
    degrees[labels[distances == 0]] = places[distances == 0]
    return degrees


def _shares(weights: Array) -> Array:
    return weights / weights.max()


def _reach(km: Array, weights: Array) -> tuple[float | None, float | None]:
    """The weighted mean and 95th percentile, or None where there is no demand."""
    if not weights.any():
        return None, None
    shares = _shares(weights)
    return float((km * shares).sum() / shares.sum()), quantile(km, read_only(shares), 0.95)


def _check_weights(weights: Any, n_places: int) -> Array:
    try:
        return as_weights(1.0 if weights is None else weights, n_places).copy()
    except ValueError as error:
        raise ValueError(str(error).replace("sample_weight", "The weight")) from None


def _check_candidates(candidates: Any, places: Array) -> Array | None:
    if isinstance(candidates, str):
        if candidates != "rows":
            raise invalid("candidates", candidates, "None, 'rows' or latitudes and longitudes")
        return places
    return None if candidates is None else _as_pairs(candidates, "candidates")


def _as_pairs(pairs: Any, name: str) -> Array:
    table = np.asarray(pairs)
    if table.ndim != 2 or table.shape[1] != 2:
        raise ValueError(
            f"The {name} need two columns, latitude and longitude, but have shape {table.shape}."
        )
    return as_places(table[:, 0], table[:, 1], f"{name}' ")
