"""A table read in many blocks gives what it gives in one. Here the blocks are made tiny."""

import csv
import gzip
import io

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score
from tiny_blocks import tiny_blocks  # noqa: F401

import kentron
from kentron.segmentation.methods import METHODS
from kentron.tables import limits

N = 12_000
RNG = np.random.default_rng(0)
KINDS = np.repeat([0, 1, 2], [6000, 4000, 2000])  # Sorted, so that no block is like the whole.
POINTS = RNG.normal(np.array([[20, 2], [2, 20], [20, 20]])[KINDS]).round(3)
TABLE = pl.DataFrame(
    {
        "entry": np.arange(N) + 500,
        "x": POINTS[:, 0],
        "y": POINTS[:, 1],
        "plan": np.array(["free", "pro", "team"])[KINDS],
    }
)

pytestmark = pytest.mark.usefixtures("tiny_blocks")


def with_cell(table, column, row, value):
    cells = table[column].cast(pl.String) if isinstance(value, str) else table[column]
    return table.with_columns(cells.clone().scatter(row, value))


def saved(way, folder, table=TABLE):
    path = folder / "table"
    if way == "csv":
        table.write_csv(path)
    elif way == "gzip":
        path.write_bytes(gzip.compress(table.write_csv(separator=";").encode("utf-16"), 1))
    elif way == "parquet":
        table.write_parquet(path, row_group_size=5000)
    elif way == "folder":
        path.mkdir()
        (path / "_SUCCESS").touch()
        for number, part in enumerate(table.iter_slices(1000)):
            part.write_parquet(path / f"part-{number}.parquet")
    elif way == "npy":
        np.save(path := folder / "table.npy", table.select("entry", "x", "y").to_numpy())
    return table if way == "frame" else path


@pytest.mark.parametrize("way", ["csv", "gzip", "parquet", "folder", "npy", "frame"])
def test_every_row_of_a_sorted_table_is_fitted_counted_and_written(way, tmp_path):
    source = saved(way, tmp_path)
    result = kentron.segment(source)
    assert result.features[:2] in (["x", "y"], ["column 2", "column 3"])
    assert np.array_equal(result.labels, KINDS)
    assert result.sizes.tolist() == result.profiles["rows"].to_list() == [6000, 4000, 2000]
    rulers = list(result.model.preparation.encoders[0].ruler_of.values())[:2]
    centers = result.model.centers[:, :2] * [r.spread for r in rulers] + [r.center for r in rulers]
    means = [POINTS[kind == KINDS].mean(axis=0) for kind in range(3)]
    np.testing.assert_allclose(centers, means, atol=1e-4)  # A sample's would be off by 0.03.

    result.save(tmp_path / "out")
    is_parquet = way in ("parquet", "folder")
    read = pl.read_parquet if is_parquet else pl.read_csv
    written = read(tmp_path / "out" / ("labels.parquet" if is_parquet else "labels.csv"))
    assert np.array_equal(written[:, :3], TABLE[:, :3])
    assert np.array_equal(written["cluster"], KINDS)
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    for words in ("12,000 rows, clustered", ">6,000<", "fitted on all 12,000", "sample of 2,000"):
        assert words in page

    again = kentron.load(tmp_path / "out").assign(source)
    for name in ("labels", "distances", "outliers"):
        assert np.array_equal(getattr(again, name), getattr(result, name))
    assert again.to_frame().equals(result.to_frame())


def test_a_rare_level_and_late_faults_are_all_counted(tmp_path):
    table = with_cell(TABLE.with_columns(flag=0), "plan", N - 5, "secret")
    table = with_cell(with_cell(table, "y", [10, N - 9], 7e5), "flag", 7777, 1)
    table = with_cell(with_cell(table, "x", [3000, 9000], None), "x", N - 3, "oops")
    result = kentron.segment(saved("csv", tmp_path, table), 3)
    done = {treatment.columns: treatment for treatment in result.treatments}
    assert (done["plan"].method, done["plan"].findings) == ("4 levels", [])
    assert done["flag"].role == "category"
    assert done["x"].findings[0].startswith("3 missing values")
    assert done["x"].findings[1] == "1 unreadable cell counted as missing ('oops')"
    assert done["y"].findings == ["2 wild values clipped and flagged (700,000)"]
    assert result.outliers[[10, N - 9]].all()


def test_a_cluster_that_the_sample_lacks_is_found_and_described():
    X = RNG.normal(size=(N, 2))
    far = np.setdiff1d(np.arange(9000, 9010), kentron.segment(X, 1).assignment.sample.positions)[:3]
    X[far] += 1000
    result = kentron.segment(X, 2, outliers="keep")
    assert np.array_equal(np.flatnonzero(result.labels), far)
    np.testing.assert_allclose(result.profiles["column 1"][1], X[far, 0].mean())
    np.testing.assert_allclose(result.column_profiles[0].overall, X[:, 0].mean(), atol=0.1)


def test_amounts_that_seldom_repeat_in_a_sample_are_no_identifier():
    table = TABLE.with_columns(price=RNG.integers(0, N, N), shuffled=RNG.permutation(N))
    assert kentron.segment(table, 3).features == ["x", "y", "plan", "price"]


def test_no_block_reads_dates_its_own_way(tmp_path):
    days = pl.Series(np.sort(RNG.integers(0, 24, N))).cast(pl.Date)
    table = pl.DataFrame(
        {"day": days.dt.strftime("%m/%d/%Y")}
    )  # Half of the blocks could be either.
    result = kentron.segment(saved("csv", tmp_path, table), 2)
    for labels in result.labels, result.assign(tmp_path / "table").labels:
        assert np.count_nonzero(np.diff(labels)) == 1


def test_a_late_ambiguous_date_is_not_guessed(tmp_path):
    days = pl.DataFrame({"day": pl.Series(RNG.integers(0, 999, N)).cast(pl.Date), "x": TABLE["x"]})
    with pytest.raises(ValueError, match=r"01/02/1971.*--dates"):
        kentron.segment(saved("csv", tmp_path, with_cell(days, "day", N - 2, "01/02/1971")), 2)


def test_weights_count_in_all_rows_and_a_bad_one_is_named():
    weights = np.where(KINDS == 2, 9.0, 1.0)
    result = kentron.segment(TABLE.with_columns(w=weights), 3, weight="w")
    assert result.sizes.tolist() == [2000, 6000, 4000]
    np.testing.assert_allclose(result.description.weight_shares[:3], np.array([18, 6, 4]) / 28)
    with pytest.raises(ValueError, match="Record 11,001 has the weight '-1"):
        kentron.segment(
            TABLE.with_columns(w=RNG.random(N)).pipe(with_cell, "w", 11_000, -1), 3, weight="w"
        )


def test_a_block_with_no_valid_place_is_only_left_unlabeled():
    places = pl.DataFrame({"lat": POINTS[:, 0], "lon": POINTS[:, 1]})
    result = kentron.segment(with_cell(places, "lat", range(N - 900, N), 999), 3)
    assert np.array_equal(result.labels, np.where(np.arange(N) < N - 900, KINDS, -1))
    assert result.treatments[0].findings[0].startswith("900 rows with no valid place")
    assert "record 11,101 has" in result.treatments[0].findings[0]


def test_features_are_float32_only_where_that_loses_nothing():
    assert kentron.segment(POINTS, 3).model.preparation.precision == "float32"
    result = kentron.segment(POINTS + 1.7e9, 3, scale="none")
    assert np.array_equal(result.labels, KINDS)
    vast = np.vstack([POINTS, [[1e60, 0]]])
    assert kentron.segment(vast, 4, outliers="keep").sizes.tolist() == [6000, 4000, 2000, 1]


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"kmeans", "geographic", "constrained"}))
def test_other_methods_label_all_rows_and_say_what_they_fitted(method):
    result = kentron.segment(TABLE, 3, method=method)
    kept = result.labels >= 0
    assert kept.mean() > 0.93
    assert adjusted_rand_score(KINDS[kept], result.labels[kept]) == 1
    assert np.array_equal(result.assign(TABLE).labels, result.labels)
    assert ("fitted on a sample" in result.basis) == (method != "spherical")


def test_size_limits_hold_for_all_rows_or_are_refused(monkeypatch):
    with pytest.raises(ValueError, match=r"at most [\d,]+ like these, not 12,000"):
        kentron.segment(TABLE, 3, method="constrained")
    monkeypatch.setattr(limits, "FEATURE_BYTES", 2**30)
    result = kentron.segment(TABLE, 3, method="constrained", max_size=5000)
    assert result.sizes.max() == 5000
    assert result.stability().overlaps.min() > 0.5


@pytest.mark.parametrize("way", ["csv", "parquet"])
def test_a_name_is_never_taken_for_a_pattern(way, tmp_path):
    table = TABLE if way == "csv" else TABLE.with_columns(x=pl.concat_list("x", "y"))
    table = table.rename(lambda name: f"^{name}+$")
    result = kentron.segment(saved(way, tmp_path, table), 3)
    result.save(tmp_path / "out")
    assert np.array_equal(result.labels, KINDS)


def test_a_refit_keeps_the_numbers():
    first = kentron.segment(TABLE, 3)
    refit = kentron.segment(TABLE[5000:], from_model=first.model)
    assert refit.sizes.tolist() == [1000, 4000, 2000]


def test_titles_totals_and_cells_of_many_lines_survive_the_cuts(tmp_path):
    notes = [f'two\n"lines" {row}' if row % 3 else "" for row in range(N)]
    body = TABLE.with_columns(note=pl.Series(notes)).write_csv()
    (tmp_path / "table").write_text(f"Report\n\n{body}\nTotal,{POINTS[:, 0].sum()},,,\n")
    result = kentron.segment(tmp_path / "table", 3, ignore="note")
    assert "Row 12,005: a row of totals, which gets no cluster." in result.assignment.notes
    result.assignment.write(file := io.BytesIO())
    _, *rows, total = csv.reader(io.StringIO(file.getvalue().decode("utf-8-sig"), newline=""))
    assert [(row[4], int(row[5])) for row in rows] == list(zip(notes, KINDS, strict=True))
    assert (total[0], total[5]) == ("Total", "")


def test_vectors_stay_vectors_in_parquet_and_subfolders_add_columns(tmp_path):
    table = TABLE.select("plan", v=pl.concat_list("x", "y"))
    table.write_parquet(tmp_path / "table", partition_by="plan")
    result = kentron.segment(tmp_path / "table", 3)
    assert result.features == ["plan", "v 0", "v 1"]
    result.assignment.save(tmp_path / "labeled")
    assert pl.read_parquet(tmp_path / "labeled")[:, :2].equals(table)
    result.assignment.save(tmp_path / "labeled.csv")
    assert pl.read_csv(tmp_path / "labeled.csv").columns[:3] == result.features


def test_a_file_that_changes_is_not_given_the_old_labels(tmp_path):
    result = kentron.segment(saved("parquet", tmp_path), 3)
    saved("parquet", tmp_path, TABLE.reverse())
    with pytest.raises(ValueError, match="has changed"):
        result.save(tmp_path / "out")
    assert not list((tmp_path / "out").glob("*"))
