import csv
import io

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kentron.tables.table import Table, unique_names
from kentron.tables.writing import write_csv, write_whole


def written(header, cells):
    table = Table(pl.DataFrame({unique_names([header])[0]: cells}), [header])
    file = io.BytesIO()
    write_csv([(table, pl.DataFrame({"cluster": range(len(cells))}))], file)
    assert file.getvalue().startswith(b"\xef\xbb\xbf")
    return list(csv.reader(io.StringIO(file.getvalue().decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize(
    "cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "-1+cmd|x", "\uff1d1", "- a list"]
)
def test_formulas_are_escaped(cell):
    assert [row[0] for row in written(cell, [cell])] == ["'" + cell] * 2


@pytest.mark.parametrize("cell", ["-5", "-1,200.50", "-$35", "-12%", "-1e-3", "+7", "-", "007"])
def test_numbers_are_not(cell):
    assert written("x", [cell])[1][0] == cell


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.text("a0 ,;\"\n\r'é汉").map("x".__add__), min_size=1, max_size=5))
def test_cells_come_back_as_they_went(cells):
    assert [row[0] for row in written("x", cells)[1:]] == cells


def test_a_column_named_cluster_is_kept():
    assert written("cluster", ["old"]) == [["cluster", "cluster (2)"], ["old", "0"]]


def test_a_failure_leaves_the_old_files_and_no_others(tmp_path):
    def fail(file):
        file.write(b"half")
        raise OSError("disk full")

    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        write_whole({tmp_path / "a": lambda file: file.write(b"new"), tmp_path / "b": fail}, [])
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


def test_a_link_is_written_through_and_a_private_file_stays_private(tmp_path):
    (tmp_path / "a").touch(mode=0o600)
    (tmp_path / "link").symlink_to(tmp_path / "a")
    write_whole({tmp_path / "link": lambda file: file.write(b"new")}, [])
    assert ((tmp_path / "a").read_text(), (tmp_path / "a").stat().st_mode & 0o777) == ("new", 0o600)


def test_an_input_is_not_written_over_through_a_link(tmp_path):
    (tmp_path / "a").write_text("data")
    (tmp_path / "link").symlink_to(tmp_path / "a")
    with pytest.raises(ValueError, match="is an input"):
        write_whole({tmp_path / "a": lambda file: file.write(b"new")}, [tmp_path / "link"])
    assert (tmp_path / "a").read_text() == "data"
