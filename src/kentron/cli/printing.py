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

from kentron.tables.wording import count, listing, number, percent

if TYPE_CHECKING:
    from kentron.segmentation import Assignment, Model, Segmentation
    from kentron.segmentation.prepared import Prepared
    from kentron.selection.choice import Choice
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
            continuum=result.verdict.is_continuum,
            profiles=result.profiles.to_dicts(),
            columns=[done._asdict() for done in result.treatments],
            files=[str(path) for path in paths],
        )
        return
    _print(
        [
            *_preparation_lines(result.prepared, result.treatments),
            "",
            f"k = {result.k}.",
            *textwrap.wrap(result.reason, _LINE),
            "",
            *_cluster_lines(result.sizes.tolist(), result.descriptions),
            "",
            *_outlier_lines(result.assignment),
            f"Wrote {paths[0].name}, {paths[2].name} and the report: {paths[1]}",
        ]
    )


def print_assignment(
    assignment: Assignment, model: Model, path: Path | None, as_json: bool
) -> None:
    fields = _assignment_fields(assignment, model)
    if as_json:
        _print_json(**fields, **({} if path else {"labels": assignment.labels.tolist()}))
    elif path is None:  # Standard output holds the table.
        _print([*assignment.notes, *_outlier_lines(assignment)], sys.stderr)
    else:
        clusters = _cluster_lines(fields["sizes"], model.names)
        _print([*assignment.notes, *clusters, *_outlier_lines(assignment), f"Wrote {path}"])


def print_choice(choice: Choice, prepared: Prepared, as_json: bool) -> None:
    scores = {name: column.tolist() for name, column in choice.table.items()}
    if as_json:
        _print_json(
            rows=len(prepared.X),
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
            *_preparation_lines(prepared, prepared.treatments()),
            "",
            *_aligned([["k", *_SCORES.values()], *rows], marks),
            "",
            f"k = {choice.k}.",
            *textwrap.wrap(choice.reason, _LINE),
        ]
    )


def _assignment_fields(assignment: Assignment, model: Model) -> dict[str, Any]:
    import numpy as np

    return {
        "rows": len(assignment.labels),
        "k": model.k,
        "sizes": np.bincount(assignment.labels, minlength=model.k).tolist(),
        "features": model.features,
        "names": model.names,
        "outliers": int(assignment.outliers.sum()),
        "notes": assignment.notes,
    }


def _preparation_lines(prepared: Prepared, treatments: list[Treatment]) -> list[str]:
    table, used = prepared.table, list(prepared.preparation.spellings)
    lines = [
        f"{table.name}: {count(len(prepared.X), 'row')}, "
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


def _cluster_lines(sizes: list[int], names: list[str]) -> list[str]:
    total = sum(sizes)
    rows = [
        [str(cluster), f"{size:,}", percent(size / total)] for cluster, size in enumerate(sizes)
    ]
    return _aligned([["cluster", "rows", "share"], *rows], ["what sets it apart", *names])


def _outlier_lines(assignment: Assignment) -> list[str]:
    n_outliers = int(assignment.outliers.sum())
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
    is_unicode = (sys.stdout.encoding or "").lower() == "utf-8"
    print(json.dumps(fields, ensure_ascii=not is_unicode, default=str))
