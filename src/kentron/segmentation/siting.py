"""From a table of places to the sites that serve them, and the files that tell of it."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kentron.algorithms.globe import kilometers, to_vectors
from kentron.algorithms.sites import Sites, choose_sites
from kentron.tables.columns import Floats, read_columns
from kentron.tables.encoders import Columns
from kentron.tables.limits import check_count_of_clusters
from kentron.tables.numbers import tidy
from kentron.tables.places import check_degrees, named_so, placeless_findings, read_places
from kentron.tables.reading import read_table
from kentron.tables.roles import check_weights
from kentron.tables.table import Reading, Table
from kentron.tables.wording import listing, shortened
from kentron.tables.writing import write_csv, write_whole

FILE_NAMES = ("labels.csv", "sites.geojson", "map.png")

_TITLE = re.compile(r"name|city|town|place|site|store|address|名")


@dataclass(frozen=True)
class PlacedTable:
    table: Table
    columns: Columns
    coordinates: list[str]  # The columns of latitude and longitude.
    has_place: NDArray[np.bool_]
    places: Floats  # Of the rows that have one.
    notes: list[str]

    @classmethod
    def read(cls, table: Table, given: list[str | None]) -> "PlacedTable":
        columns = read_columns(table)
        kinds = zip(("latitude", "longitude"), given, named_so(columns), strict=True)
        names = [
            table.find(name) if name else _only(table, kind, seen) for kind, name, seen in kinds
        ]
        latitude, longitude = (columns[name] for name in names)
        check_degrees(latitude, longitude)
        places = read_places(latitude, longitude)
        has_place = ~np.isnan(places[:, 0])
        if not has_place.any():
            raise ValueError(f"{table.name} has no degrees in '{names[0]}' and '{names[1]}'.")
        findings = [f"{finding}." for finding in placeless_findings(latitude, longitude, places)]
        notes = [f"{table.name}: {note}" for note in (*table.notes, *findings)]
        return cls(table, columns, names, has_place, places[has_place], notes)

    def titles(self, rows: NDArray[np.intp]) -> list[str] | None:
        """What the table calls these places, if it has a column for that."""
        telling = [
            column
            for name, column in self.columns.items()
            if name not in self.coordinates
            and column.spelling.kind == "label"
            and column.n_distinct > len(column.cells) / 2
        ]
        if not telling:
            return None
        column = min(telling, key=lambda column: not _TITLE.search(column.words))
        return [shortened(text or "") for text in tidy(column.text.filter(self.has_place)[rows])]


def _only(table: Table, kind: str, found: list[str]) -> str:
    if len(found) == 1:
        return found[0]
    have = f"several columns of {kind}" if found else f"no column of {kind} in degrees"
    among = listing(found or table.cells.columns, 8)
    raise ValueError(f"{table.name} has {have} ({among}). Name one with --{kind}.")


@dataclass(frozen=True)
class Siting:
    demand: PlacedTable
    found: Sites
    names: list[str] | None
    notes: list[str]

    def save(self, folder: Path, inputs: list[Path | None]) -> None:
        writers = (self._write_labels, self._write_geojson, self._draw_map)
        write_whole(dict(zip((folder / name for name in FILE_NAMES), writers, strict=True)), inputs)

    def _write_labels(self, file: IO[bytes]) -> None:
        has_place = self.demand.has_place
        sites, km = np.full(len(has_place), -1), np.full(len(has_place), np.nan)
        sites[has_place], km[has_place] = self.found.labels, self.found.distances.round(3)
        results = pl.DataFrame({"site": sites, "km": km}, nan_to_null=True)
        write_csv([(self.demand.table, results)], file)

    def _write_geojson(self, file: IO[bytes]) -> None:
        collection = self.found.to_geojson(names=self.names)
        file.write(json.dumps(collection, indent=1, ensure_ascii=False).encode() + b"\n")

    def _draw_map(self, file: IO[bytes]) -> None:
        from matplotlib.figure import Figure
        from matplotlib.font_manager import FontProperties, findfont, get_font

        from kentron import plot

        # Matplotlib's font has no Chinese, say. Then the sites go by their numbers alone.
        font = get_font(findfont(FontProperties()))
        is_legible = all(font.get_char_index(ord(letter)) for letter in "".join(self.names or ()))
        figure = Figure((9, 6), layout="constrained")  # Not pyplot's, which may open a window.
        plot.sites(self.found, self.names if is_legible else None, ax=figure.add_subplot())
        figure.savefig(file, format="png", dpi=130, bbox_inches="tight")


def site_table(
    source: str,
    k: int,
    *,
    weight: str | None = None,
    candidates: str | None = None,
    latitude: str | None = None,
    longitude: str | None = None,
    seed: int = 0,
    **reading: Any,
) -> Siting:
    """`candidates` is a file, or "rows" for the table's own places."""
    check_count_of_clusters(k)
    demand = PlacedTable.read(read_table(source, Reading(**reading)), [latitude, longitude])
    options = demand if candidates == "rows" else None
    if candidates not in (None, "rows"):
        table = read_table(candidates, Reading())
        given = [name if name and table.match(name) else None for name in (latitude, longitude)]
        options = PlacedTable.read(table, given)
    weights = None if weight is None else check_weights(demand.columns[demand.table.find(weight)])
    found = choose_sites(
        demand.places[:, 0],
        demand.places[:, 1],
        k,
        weights=None if weights is None else weights[demand.has_place],
        candidates="rows" if options is demand else options and options.places,
        random_state=seed,
    )
    if options is not None and found.chosen is not None:
        names = options.titles(found.chosen)
        # A script finds a candidate by its record in the file, in which some may have no place.
        found = found._replace(chosen=np.flatnonzero(options.has_place)[found.chosen])
    else:
        names = _neighbors(found, demand)
    notes = dict.fromkeys([*demand.notes, *(options.notes if options else ())])
    return Siting(demand, found, names, list(notes))


def _neighbors(found: Sites, demand: PlacedTable) -> list[str] | None:
    """Name each site for the nearest of the places that it serves."""
    order = np.lexsort((found.distances, found.labels))
    firsts = np.searchsorted(found.labels[order], np.arange(len(found.sites)))
    nearest = order[np.minimum(firsts, len(order) - 1)]
    if (titles := demand.titles(nearest)) is None:
        return None
    km = kilometers(to_vectors(found.sites), to_vectors(found.places[nearest]))
    return [f"near {title}" if gap > 0.01 else title for title, gap in zip(titles, km, strict=True)]
