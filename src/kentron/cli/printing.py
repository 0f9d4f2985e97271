"""What the commands print: lines for a person, or one JSON object for a script."""

from __future__ import annotations

import json
import math
import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from kentron.tables.wording import count, km, listing, number, percent

if TYPE_CHECKING:
    from kentron.segmentation import Assignment, Model, Segmentation
    from kentron.segmentation.prepared import Prepared
    from kentron.segmentation.siting import Siting
    from kentron.selection.choice import Choice
    from kentron.tables.columns import Floats, Indices
    from kentron.tables.preparation import Treatment

_LINE = 100
_MOST_FINDINGS = 12
_SCORES = {
    "inertia": "inertia",
    "silhouette": "silhouette",
    "calinski_harabasz": "Calinski-Harabasz",
    "davies_bouldin": "Davies-Bouldin",
    "gap": "gap",
    "gap_se": "gap error",
    "elbow": "elbow",
}


def printable(text: str) -> str:
    """Keep a cell's control characters from steering the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", text)


def print_segments(result: Segmentation, paths: list[Path], as_json: bool) -> None:
    if as_json:
        _print_json(
            **_assignment_fields(result.assignment, result.model),
            reason=result.reason,
            sampled=result.basis or None,
            continuum=result.verdict.is_continuum,
            profiles=result.profiles.to_dicts(),
            columns=[done._asdict() for done in result.treatments],
            files=[str(path) for path in paths],
        )
        return
    is_plain = result.model.method == "kmeans"
    modes = [f"Modes of cluster {cluster}: {text}" for cluster, text in enumerate(result.modes)]
    _print(
        [
            *_preparation_lines(result.description.prepared, result.treatments),
            *textwrap.wrap(result.basis, _LINE),
            "",
            f"k = {result.k}." if is_plain else f"k = {result.k}, by {result.method}.",
            *textwrap.wrap(result.reason, _LINE),
            "",
            *_cluster_lines(
                result.assignment, result.descriptions, result.description.weight_shares
            ),
            *modes,
            "",
            *_outlier_lines(result.assignment),
            f"Wrote {paths[0].name}, {paths[2].name} and the report: {paths[1]}",
        ]
    )


def print_assignment(
    assignment: Assignment, model: Model, path: Path | None, as_json: bool
) -> None:
    fields = _assignment_fields(assignment, model)
    if as_json and path:
        _print_json(**fields)
    elif as_json:
        _print_json_with_labels(fields, assignment.labels)
    elif path is None:  # Standard output holds the table.
        _print([*assignment.notes, *_outlier_lines(assignment)], sys.stderr)
    else:
        clusters = _cluster_lines(assignment, model.names)
        _print([*assignment.notes, *clusters, *_outlier_lines(assignment), f"Wrote {path}"])


def print_choice(choice: Choice, prepared: Prepared, as_json: bool) -> None:
    scores = {name: column.tolist() for name, column in choice.table.items()}
    sample = prepared.sample
    basis = f"All of this rests on a random sample of {sample.table.n_records:,} rows."
    if as_json:
        _print_json(
            rows=sample.n_rows,
            sampled=None if sample.is_whole else basis,
            k=choice.k,
            features=list(prepared.preparation.spellings),
            reason=choice.reason,
            runner_up=choice.runner_up,
            weak=choice.weak,
            table={
                name: [value if math.isfinite(value) else None for value in column]
                for name, column in scores.items()
            },
        )
        return
    rows = [
        [str(k), *("" if math.isnan(scores[s][i]) else number(scores[s][i]) for s in _SCORES)]
        for i, k in enumerate(scores["k"])
    ]
    marks = ["", *("<-" if k == choice.k else "" for k in scores["k"])]
    _print(
        [
            *_preparation_lines(prepared, prepared.treatments(prepared.rows.findings)),
            *([] if sample.is_whole else [basis]),
            "",
            *_aligned([["k", *_SCORES.values()], *rows], marks),
            "",
            f"k = {choice.k}.",
            *textwrap.wrap(choice.reason, _LINE),
        ]
    )


def print_sites(siting: Siting, paths: list[Path], as_json: bool) -> None:
    found, demand = siting.found, siting.demand
    lines = found.summary(siting.names)
    if as_json:
        _print_json(
            rows=len(demand.has_place),
            k=len(lines),
            sizes=[line["places"] for line in lines],
            features=demand.coordinates,
            mean_km=found.mean_km,
            p95_km=found.p95_km,
            sites=lines,
            notes=siting.notes,
            files=[str(path) for path in paths],
        )
        return
    header = ["site", "latitude", "longitude", "rows", "demand", "share", "mean", "95% within"]
    rows = [
        [
            *(str(line["site"]), f"{line['latitude']:.4f}", f"{line['longitude']:.4f}"),
            *(f"{line['places']:,}", number(line["demand"], 1), percent(line["share"])),
            *("" if line[key] is None else km(line[key]) for key in ("mean_km", "p95_km")),
        ]
        for line in lines
    ]
    _print(
        [
            f"{demand.table.name}: {count(len(demand.places), 'place')}, "
            f"from the columns {' and '.join(demand.coordinates)}.",
            *siting.notes,
            "",
            *_aligned([header, *rows], ["", *(line.get("name", "") for line in lines)]),
            "",
            f"The demand lies {number(found.mean_km, 0.1)} km from its site on average, "
            f"and 95% of it within {number(found.p95_km, 0.1)} km.",
            f"Wrote {paths[0].name}, {paths[1].name} and the map: {paths[2]}",
        ]
    )


def _assignment_fields(assignment: Assignment, model: Model) -> dict[str, Any]:
    *sizes, n_unlabeled = assignment.counts.tolist()
    return {
        "rows": len(assignment.labels),
        "k": model.k,
        "method": model.method,
        "sizes": sizes,
        "unlabeled": n_unlabeled,
        "features": model.features,
        "names": model.names,
        "outliers": assignment.n_outliers,
        "notes": assignment.notes,
    }


def _preparation_lines(prepared: Prepared, treatments: list[Treatment]) -> list[str]:
    table, used = prepared.sample.table, list(prepared.preparation.spellings)
    lines = [
        f"{table.name}: {count(prepared.sample.n_rows, 'row')}, "
        f"clustered on {len(used):,} of {count(table.cells.width, 'column')}.",
        *table.notes,
    ]
    by_role: dict[str, list[str]] = {}
    for done in treatments:
        if done.role == "left out":
            by_role.setdefault("left out", []).append(f"{done.columns} ({done.method})")
        else:
            role = f"{done.role} (logarithm)" if "logarithm" in done.method else done.role
            by_role.setdefault(role, []).append(done.columns)
    lines += [f"  {role.capitalize()}: {listing(names, 8)}" for role, names in by_role.items()]
    findings = [f"  {line}" for done in treatments for line in done.lines()]
    if len(findings) > _MOST_FINDINGS:
        findings[_MOST_FINDINGS - 1 :] = [f"  ... and {len(findings) - _MOST_FINDINGS + 1} more."]
    return lines + findings


def _cluster_lines(
    assignment: Assignment, names: list[str], weight_shares: Floats | None = None
) -> list[str]:
    k, sizes = len(names), assignment.counts.tolist()
    columns = [
        ["cluster", *map(str, range(k)), "-1"],
        ["rows", *(f"{size:,}" for size in sizes)],
        ["share", *(percent(size / len(assignment.labels)) for size in sizes)],
    ]
    if weight_shares is not None:
        columns.append(["weight", *map(percent, weight_shares)])
    rows = list(map(list, zip(*columns, strict=True)))
    lines = _aligned(rows, ["what sets it apart", *names, "in no cluster"])
    return lines if sizes[-1] else lines[:-1]


def _outlier_lines(assignment: Assignment) -> list[str]:
    n_outliers = assignment.n_outliers
    return [f"Flagged {count(n_outliers, 'row')} in the column 'outlier'."] if n_outliers else []


def _aligned(rows: list[list[str]], endings: Sequence[str]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([*map(str.rjust, row, widths), ending]).rstrip()
        for row, ending in zip(rows, endings, strict=True)
    ]


def _print(lines: Iterable[str], stream: TextIO | None = None) -> None:
    for line in lines:
        print(printable(line), file=stream)


def _print_json(**fields: Any) -> None:
    print(_as_json(fields))


def _print_json_with_labels(fields: dict[str, Any], labels: Indices) -> None:
    """The labels may be too many for one list."""
    from kentron.backends.scratch import pieces

    print(_as_json(fields | {"labels": []}).removesuffix("]}"), end="")
    for rows in pieces(len(labels)):
        print(", " * bool(rows.start) + json.dumps(labels[rows].tolist())[1:-1], end="")
    print("]}")


def _as_json(fields: dict[str, Any]) -> str:
    is_unicode = (sys.stdout.encoding or "").lower() == "utf-8"
    return json.dumps(fields, ensure_ascii=not is_unicode, default=str)
