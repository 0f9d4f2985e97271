"""Decide what each column is for. What the user says overrules every guess."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from kentron.tables import curves, places
from kentron.tables.columns import Column, Floats, are_whole
from kentron.tables.encoders import MAX_LEVELS, Columns, count_common_levels
from kentron.tables.repeats import find_repeats
from kentron.tables.scaling import Outliers, Scale
from kentron.tables.table import Table, check_option
from kentron.tables.text import is_prose
from kentron.tables.wording import listing

Names = str | Sequence[str]
Use = Literal["number", "category", "text", "curve", "latitude", "longitude", "weight", "left out"]

RESULT_COLUMNS = ("cluster", "distance", "outlier")
_ID_NAME = re.compile(
    r"^(id|uid)\b|\b(id|ids|uid|uuid|guid|sku|isbn|ssn|iban|zip|zipcode|postcode|postal code"
    r"|phone( number)?)$"
    r"|^(customer|cust|client|user|member|account|order|product|item|row|record|store|employee"
    r"|patient|person|subject|study|household|session|transaction|invoice)id$"
    r"|序号|编号|編號|学号|工号|卡号|番号|번호|[^\x00-\x7f]id$"
)
_CODE_NAME = re.compile(
    r"(^(?!.*\b(num|number|count|per|in)\b).*\b(region|channel|type|category|code|status|gender|sex"
    r"|country|state|branch)|类别|类型|性别|地区)$"
)
_SERIAL_NAME = re.compile(r"(\b(no|nr|num|number|code|key|index|ref)|#|№)\.?$|^unnamed\b|^row$")


@dataclass(frozen=True)
class Choices:
    """What the user says about the columns."""

    columns: Names = ()
    ignore: Names = ()
    categorical: Names = ()
    text: Names = ()
    weight: str | None = None
    scale: Scale = "standard"
    outliers: Outliers = "clip"
    log: bool = True
    curves: bool | None = None
    shape: bool = False
    guess_categories: bool = True  # Otherwise, only those that the user names are clustered on.

    def __post_init__(self) -> None:
        check_option("scale", self.scale, Scale)
        check_option("outliers", self.outliers, Outliers)
        if self.shape and self.curves is False:
            raise ValueError("--shape compares curves, so it cannot go with --no-curves.")


class Role(NamedTuple):
    use: Use
    reason: str = ""  # Why the column is left out.
    is_described: bool = True  # Whether profiles show it.


_IDENTIFIER = Role("left out", "identifier", is_described=False)
_TIME_STAMP = Role("left out", "time stamp")
_PROSE = Role("left out", "free text; --text uses it")


def choose_roles(table: Table, columns: Columns, choices: Choices) -> dict[str, Role]:
    told = _told_uses(table, choices)
    wanted = table.find_all(choices.columns)
    if both := [name for name in wanted if told.get(name) == "left out"]:
        raise ValueError(f"'{both[0]}' is in both --columns and --ignore. Remove it from one.")

    free = {n: c for n, c in columns.items() if n not in told and (n in wanted or not wanted)}
    pair = [names[0] for names in places.named_so(free) if len(names) == 1]
    if len(set(pair)) == 2:
        others = {name: column for name, column in columns.items() if name not in pair}
        roles = _first_roles(others, told, wanted)
        if all(role.use in ("left out", "weight") for role in roles.values()):
            return roles | dict(zip(pair, (Role("latitude"), Role("longitude")), strict=True))

    roles = _first_roles(columns, told, wanted)
    roles |= dict.fromkeys(_curve_points(columns, roles, told, choices), Role("curve"))
    if not wanted and choices.scale not in ("none", "auto"):  # Coordinates stay whole.
        roles |= _repeats(columns, roles)
    if not choices.guess_categories:
        guessed = (n for n, r in roles.items() if r.use == "category" and n not in {*told, *wanted})
        roles |= dict.fromkeys(guessed, Role("left out", "category; --categorical uses it"))
    if all(role.use in ("left out", "weight") for role in roles.values()):
        roles |= _last_resort(table, roles, columns)
    return roles


def _first_roles(columns: Columns, told: dict[str, Use], wanted: list[str]) -> dict[str, Role]:
    """The role of each column, judged on its own."""
    earlier = RESULT_COLUMNS if set(RESULT_COLUMNS) <= set(columns) else ()
    roles = {}
    for name, column in columns.items():
        use = told.get(name)
        if use == "weight":
            roles[name] = Role(use)
        elif use == "left out" or (use is None and wanted and name not in wanted):
            roles[name] = _left_out(column, "as asked")
        elif name in earlier and name not in wanted:
            roles[name] = Role("left out", "earlier result", is_described=name == "cluster")
        elif use is not None:
            roles[name] = _uselessness(column) or Role(use)
        else:
            roles[name] = _guess(column, is_wanted=name in wanted)
    return roles


def _repeats(columns: Columns, roles: dict[str, Role]) -> dict[str, Role]:
    """A number that is there twice would count double, if there is anything to count against."""
    repeats = find_repeats([columns[name] for name, role in roles.items() if role.use == "number"])
    if sum(role.use not in ("left out", "weight") for role in roles.values()) == len(repeats) + 1:
        return {}
    return {name: Role("left out", f"repeats {first}") for name, first in repeats.items()}


def roles_beside(columns: Columns, weight: str | None) -> dict[str, Role]:
    """The roles of the columns that a model does not cluster on."""
    return {
        name: Role("weight") if name == weight else _left_out(column, "not in the model")
        for name, column in columns.items()
    }


def _left_out(column: Column, reason: str) -> Role:
    return Role("left out", reason, not column.doubt and _guess(column).is_described)


def _told_uses(table: Table, choices: Choices) -> dict[str, Use]:
    options: list[tuple[str, Use, list[str]]] = [
        ("--ignore", "left out", table.find_all(choices.ignore)),
        ("--categorical", "category", table.find_all(choices.categorical)),
        ("--text", "text", table.find_all(choices.text)),
        ("--weight", "weight", [] if choices.weight is None else [table.find(choices.weight)]),
    ]
    told: dict[str, Use] = {}
    for option, use, names in options:
        for name in names:
            if name in told:
                raise ValueError(f"'{name}' is in {option} and another option. Remove it from one.")
            told[name] = use
    return told


def _uselessness(column: Column) -> Role | None:
    if column.spelling.kind == "label" or column.doubt:
        is_empty = (column.sample == "").all()
        is_constant = (
            column.sample.str.to_lowercase().n_unique() <= 1 and len(column.levels.keys) == 1
        )
    else:
        is_empty, is_constant = column.n_distinct == 0, column.n_distinct == 1
    if is_empty or is_constant:
        return Role("left out", "empty" if is_empty else "constant", is_described=False)
    return None


def _guess(column: Column, is_wanted: bool = False) -> Role:
    if not is_wanted and _ID_NAME.search(column.words) and column.cells.n_unique() > 1:
        has_few_levels = column.cells.n_unique() <= min(MAX_LEVELS, len(column.cells) / 5)
        return Role("left out", "identifier", is_described=has_few_levels)
    if useless := _uselessness(column):
        return useless
    if column.spelling.kind == "label":
        return _guess_for_labels(column, is_wanted)
    n_rows, ordered = len(column.cells), column.ordered
    if not is_wanted and len(ordered) < 0.3 * n_rows:
        return Role("left out", "mostly empty")
    if not is_wanted and column.spelling.kind == "number" and _is_serial(column):
        return _IDENTIFIER
    if not is_wanted and column.spelling.kind == "date" and _is_time_stamp(column):
        return _TIME_STAMP
    return Role("category" if holds_codes(column) else "number")


def holds_codes(column: Column) -> bool:
    """Whether a column's numbers stand for categories, as in a flag or a store type."""
    if column.spelling.kind != "number" or len(column.cells) < 20 or column.n_distinct > MAX_LEVELS:
        return False
    is_named_so = _CODE_NAME.search(column.words) or _ID_NAME.search(column.words)
    return column.n_distinct == 2 or bool(is_named_so and are_whole(column.ordered))


def _guess_for_labels(column: Column, is_wanted: bool) -> Role:
    n_rows = len(column.cells)
    if column.sample.n_unique() > 0.8 * len(column.sample) and len(column.sample) > 5:
        is_category = False  # Known without grouping all of its rows.
    else:
        counts = column.levels.counts
        n_covered = counts[: count_common_levels(column)].sum()
        is_category = int(n_covered) > 0.5 * n_rows and len(counts) <= max(2, 0.6 * n_rows)
        # Remarks and addresses do not become a category because most rows have none.
        is_category &= len(counts) - 1 <= max(MAX_LEVELS, 0.6 * (n_rows - int(counts[0])))
        if not is_wanted and n_rows >= 20 and n_rows - counts[0] <= max(1, 0.005 * n_rows):
            return Role("left out", "nearly constant", is_described=False)
    if is_category:
        return Role("category")
    if is_prose(column):
        return Role("text") if is_wanted else _PROSE
    if is_wanted:
        return Role("category")
    return _IDENTIFIER if column.n_distinct > n_rows / 2 else Role("left out", "too many levels")


def _is_serial(column: Column) -> bool:
    ordered = column.ordered
    # A sample seldom holds both rows of a pair, so each repeat in it stands for many.
    n_repeats, n_values = len(ordered) - column.n_distinct, len(ordered) / column.share
    if n_repeats > 0.05 * len(ordered) * column.share or column.spelling.unit:
        return False
    low, high = ordered.item(0), ordered.item(-1)
    is_count = 0.8 * n_values < high - low < 1.1 * n_values and len(ordered) >= 10
    # Account and phone numbers: long, and all of one length. So are Unix times, though.
    is_long = low >= 1e8 and len(f"{low:.0f}") == len(f"{high:.0f}") and len(ordered) >= 30
    is_time = low > 9e8 and high < 2.2e9
    is_like_one = is_count or (is_long and not is_time) or _SERIAL_NAME.search(column.words)
    return bool(is_like_one) and are_whole(ordered)


def _is_time_stamp(column: Column) -> bool:
    """When a row was logged or a form sent. Clustered on, it would cut the table in two halves."""
    values = column.values[~np.isnan(column.values)]
    rises = np.sign(np.diff(values))
    is_in_order = len(values) >= 20 and abs(rises.sum()) > 0.9 * np.abs(rises).sum()
    return bool(re.search("time ?stamp", column.words) or (is_in_order and not are_whole(values)))


def _curve_points(
    columns: Columns, roles: dict[str, Role], told: dict[str, Use], choices: Choices
) -> list[str]:
    if choices.curves is False:
        return []
    # A point may be constant, as solar power is at night, or take two values.
    candidates = [
        column
        for name, column in columns.items()
        if name not in told
        and column.spelling.kind == "number"
        and (roles[name].use in ("number", "category") or roles[name].reason == "constant")
    ]
    run = curves.longest_run(candidates)
    if not choices.curves and not choices.shape:
        is_varied = sum(roles[column.name].use == "number" for column in run) > len(run) / 3
        return [column.name for column in run] if is_varied and curves.look_like_curves(run) else []
    if len(run or candidates) < 2:
        raise ValueError("A curve needs at least two columns of numbers. Check --columns.")
    return [column.name for column in run or candidates]


def _last_resort(table: Table, roles: dict[str, Role], columns: Columns) -> dict[str, Role]:
    """A table that has nothing else is clustered on its text, its times or its only column."""
    if prose := [name for name, role in roles.items() if role == _PROSE]:
        return dict.fromkeys(prose, Role("text"))
    if stamps := [name for name, role in roles.items() if role == _TIME_STAMP]:
        return dict.fromkeys(stamps, Role("number"))
    if list(roles.values()) == [_IDENTIFIER]:
        ((name, column),) = columns.items()
        return {name: Role("text" if column.spelling.kind == "label" else "number")}
    reasons = listing([f"{name} ({role.reason or role.use})" for name, role in roles.items()])
    raise ValueError(
        f"{table.name} has no column to cluster on: {reasons}. Name some with --columns or --text."
    )


def read_weights(column: Column) -> Floats:
    if column.spelling.kind != "number":
        raise ValueError(f"The weights in '{column.name}' are not numbers. Pick another --weight.")
    weights = column.values
    if len(bad := np.flatnonzero(~(weights >= 0))):
        raise ValueError(
            f"Record {column.record(bad[0])} has the weight '{column.text[int(bad[0])] or ''}' in "
            f"'{column.name}'. Every weight must be a number, zero or more."
        )
    return weights


def check_weights(column: Column) -> Floats:
    """Read the weights of a whole table, or of its sample."""
    weights = read_weights(column)
    if not weights.any():
        raise ValueError(f"All weights in '{column.name}' are zero. Pick another --weight.")
    return weights
