"""One table, saved in the ways that people save it, must read the same."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile
from datetime import date, datetime
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from xopen import xopen

from kentron.tables import limits
from kentron.tables.columns import read_columns
from kentron.tables.reading import read_table
from kentron.tables.table import Reading

HEADER = ["name", "spend", "visits"]
ROWS = [[f"shop {'abc'[i % 3]}", 1.5 + 7.25 * i, (i * 7) % 11] for i in range(30)]


def lines(separator=",", decimal=".", header=HEADER):
    return [separator.join(map(str, row)).replace(".", decimal) for row in [header, *ROWS]]


CLEAN = "\n".join(lines()) + "\n"


@pytest.fixture
def read(tmp_path):
    def read(contents, **options):
        path = tmp_path / "table [1].dat"
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return read_table(path, Reading(**options))

    return read


def assert_is_the_sample(table, header=HEADER):
    name, spend, visits = read_columns(table).values()
    assert table.cells.columns == header
    assert name.text.str.strip_chars(' "').to_list() == [row[0] for row in ROWS]
    assert spend.values.tolist() == [row[1] for row in ROWS]
    assert visits.values.tolist() == [row[2] for row in ROWS]


def zipped(**files):
    contents = io.BytesIO()
    with zipfile.ZipFile(contents, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return contents.getvalue()


def workbook(**sheets):
    contents = io.BytesIO()
    with xlsxwriter.Workbook(contents, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return contents.getvalue()


def zstandard():
    contents = io.BytesIO()
    with xopen(contents, "wb", format="zst", threads=0) as file:
        file.write(CLEAN.encode())
    return contents.getvalue()


def parquet():
    contents = io.BytesIO()
    pl.DataFrame(ROWS, HEADER, orient="row").write_parquet(contents)
    return contents.getvalue()


SAVED = {
    "clean": CLEAN,
    "tabs": "\n".join(lines("\t")),
    "bars": "\n".join(lines("|")),
    "decimal commas": "\n".join(lines(";", ",")),
    "padded": "\n".join(lines(", ")),
    "quoted and padded": "\n".join('"' + line + '"' for line in lines('", "')),
    "windows": "\r\n".join(lines()),
    "old mac": "\r".join(lines()),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 5),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "title": "Sales, 2024\n\n" + CLEAN,
    "padded title": "Sales,,\n,,\n" + CLEAN,
    "export details": "From:,2020\nTo:,2021\n# Source: till\n" + CLEAN,
    "group names": "Who,Figures,Figures\n" + CLEAN,
    "separator line": "sep=;\n" + "\n".join(lines(";", ",")),
    "units": CLEAN.replace("\n", "\n,(EUR),(per week)\n", 1),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n", 3) + ",,\n\n",
    "empty columns": "\n".join(f",{line}," for line in lines()),
    "totals": CLEAN + "Total,3198.75,148\n",
    "unnamed totals": CLEAN + ",3198.75,\n",
    "footnote": CLEAN + "\nSource: the till\n",
    "header again": "\n".join([*lines()[:9], lines()[0], *lines()[9:]]),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstandard": zstandard(),
    "zip": zipped(table=CLEAN),
    "parquet": parquet(),
    "json lines": "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS),
    "json": json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS], indent=1),
    "excel": workbook(data=[HEADER, *ROWS]),
    "excel with more": workbook(empty=[], notes=[["Hi"]], data=[["Sales"], [], HEADER, *ROWS]),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_reads_the_same(read, way, monkeypatch):
    assert_is_the_sample(whole := read(SAVED[way]))
    monkeypatch.setattr(limits, "BLOCK_BYTES", 360)
    assert_is_the_sample(in_blocks := read(SAVED[way]))
    assert in_blocks.notes == whole.notes


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.text('ab,"\n é').map("x{}x".format), min_size=1, max_size=12),
    st.integers(60, 200),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["tape", 'disk 3.5" wide']),
)
def test_no_cut_between_blocks_changes_a_cell(tmp_path_factory, cells, block, line_end, item):
    text = io.StringIO()
    writer = csv.writer(text, lineterminator=line_end)
    writer.writerow(["n", "note"])
    for number, cell in enumerate(cells):
        text.write(f"{number},{item}{line_end}")
        writer.writerow([number, cell])
    path = tmp_path_factory.getbasetemp() / "cut.csv"
    path.write_bytes(text.getvalue().encode())
    with mock.patch.object(limits, "BLOCK_BYTES", block):
        table = read_table(path, Reading(separator=",", header_row=1, encoding="utf-8"))
    assert table.cells["note"].to_list() == [text for cell in cells for text in (item, cell)]


def test_what_shows_only_in_a_late_block(read, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 400)
    table = read("x,y,\n" + "1,2,\n" * 900 + "3,9,check this\n")
    assert table.cells.row(900) == ("3", "9", "check this")
    with pytest.raises(ValueError, match="Row 902 has more cells"):
        read("a,b\n" + "1,2\n" * 900 + "1,2,3\n")
    with pytest.raises(ValueError, match="Line 1,802 has a quoted cell"):
        read("a,b\n" + '1,"two\nlines"\n' * 900 + '1,"x\n' + "1,2\n" * 900)
    assert read("a,b\n" + "1,2\n" * 900 + ",1800\n").n_records == 900
    lists = pl.DataFrame({"same": [[1, 2]] * 900, "late": [[1, 2]] * 899 + [[1]]})
    assert read_table(lists, Reading()).cells.columns == ["same 0", "same 1", "late"]


def test_a_very_long_cell_changes_no_global_setting(read):
    limit, essay = csv.field_size_limit(), "well, " * 50_000
    assert read(f'n,text\n1,"{essay}"\n2,no\n3,yes\n').cells["text"][0] == essay
    assert csv.field_size_limit() == limit


def test_the_files_of_a_folder_must_agree(tmp_path):
    pl.DataFrame({"a": [1], "b": [None]}).write_parquet(tmp_path / "1.parquet")
    pl.DataFrame({"b": ["x"], "a": [2.5]}).write_parquet(tmp_path / "2.parquet")
    assert read_table(tmp_path, Reading()).cells.rows() == [(1, None), (2.5, "x")]
    pl.DataFrame({"a": [1], "c": [2]}).write_parquet(tmp_path / "3.parquet")
    with pytest.raises(ValueError, match=r"3\.parquet differs .* columns \(b, c\)"):
        read_table(tmp_path, Reading())
    (tmp_path / "3.parquet").write_bytes(SAVED["parquet"][:-20])
    with pytest.raises(ValueError, match=r"cut short \(3\.parquet"):
        read_table(tmp_path, Reading())


@pytest.mark.parametrize(
    ("encoding", "header"),
    [
        ("gbk", ["商店名称", "消费金额", "访问次数"]),
        ("shift_jis", ["お店の名前", "支出の金額", "訪問の回数"]),
        ("cp1251", ["Название", "Расходы", "Посещения"]),
        ("cp1252", ["Geschäft", "Größe", "Gäste"]),
    ],
)
def test_legacy_encodings(read, encoding, header):
    assert_is_the_sample(read("\n".join(lines(header=header)).encode(encoding)), header)


def test_an_accent_far_down_is_decoded(read):
    assert read("a,b\n" + "x,2\n" * 100_000 + "café,1\n").cells[-1, 0] == "café"


@pytest.mark.parametrize(
    ("way", "note"),
    [
        ("title", "Skipped 1 row above the table: Sales"),
        ("empty rows", "Skipped 6 empty rows."),
        ("totals", "Row 32: a row of totals, which gets no cluster."),
        ("units", "Row 2: a row of units, which gets no cluster."),
        ("excel with more", "Read the largest sheet, 'data'. --sheet picks another: 'notes'."),
    ],
)
def test_nothing_is_passed_over_silently(read, way, note):
    assert note in read(SAVED[way]).notes


@pytest.mark.parametrize(
    ("text", "columns", "n_records"),
    [
        ("1.5,2,a\n3.5,1,b\n2.5,7,a\n", ["column 1", "column 2", "column 3"], 3),
        ("1,5;2,5\n3,5;4,5\n7,5;1,5\n", ["column 1", "column 2"], 3),
        ("  1.5   2.5\n 10.5  20.5\n  7.5   1.5\n", ["column 1", "column 2"], 3),
        ("1,2,3\n2,1,5\n4,4,1\n3,1,2\n5,2,2\n", ["column 1", "column 2", "column 3"], 5),
        ("x,x,,x\n1,2,3,4\n", ["x", "x (2)", "column 3", "x (3)"], 1),
        ("town,2019,2020\na,5,6\nb,7,8\n", ["town", "2019", "2020"], 2),
        ("1,2,3,4,5,6\n9,1,8,2,7,3\n4,4,6,1,1,2\n", list("123456"), 2),
        ("0,1\n" + "0.5,1.7\n2.5,0.1\n" * 3, ["0", "1"], 6),
        ("id,00:00,00:30\n1,5,6\n2,7,8\n", ["id", "00:00", "00:30"], 2),
        ("id,2024-01-01,2024-01-02\na,5,6\nb,7,8\n", ["id", "2024-01-01", "2024-01-02"], 2),
        (",a,b\n0,5,6\n1,7,8\n", ["column 1", "a", "b"], 2),
        ('"a","b"\n"r1",1,2\n"r2",3,4\n', ["column 1", "a", "b"], 2),
        ("color,size\nred,big\nblue,big\nred,small\n", ["color", "size"], 3),
        ("red,big\nblue,big\nred,small\n", ["column 1", "column 2"], 3),
        ("id,tags\n1,a;b;c\n2,a;b;d\n3,a;c;d\n", ["id", "tags"], 3),
        ('item,size\ndisk,5\ndisk 3.5" wide,6\ntape,7\n', ["item", "size"], 3),
        ("note\nwell, it works\nno\nfine by me\nagain\n", ["note"], 4),
        ('note\tn\n"Great" buy\t1\n"so so\t2\nfine\t3\n', ["note", "n"], 3),
        ('{"a": NaN, "b": 1}\n{"a": 2.5, "b": "n/a"}\n', ["a", "b"], 2),
        ("name,x\nAnn,ten\nBob,3\nCyd,5\nDee,4\n", ["name", "x"], 4),
        ("Made by,Ann\n\nname,x\nBob,3\nCyd,5\nDee,4\n", ["name", "x"], 3),
        ("x,y,\n1,2,\n3,9,check this\n5,6,\n", ["x", "y", "column 3"], 3),
        ("note,topic\nhi,\nno,\nok,\nWhy: it is far too late,\n", ["note", "topic"], 4),
        ("x^2,y\n1,2\n4,3\n", ["x^2", "y"], 2),
        ("x,y\n1,2\n3\n5,6\n", ["x", "y"], 3),
        ("name,x,y\nAnn,1,2\nBob,3,4\nCyd,5,6\nDee,,\n", ["name", "x", "y"], 4),
        ("name,x\nShell,12\nExxon,30\nAramco,41\nTotal,9\n", ["name", "x"], 4),
    ],
)
def test_headers_and_records_are_told_apart(read, text, columns, n_records):
    table = read(text)
    assert (table.cells.columns, table.records.height) == (columns, n_records)


def test_the_user_overrules_what_is_detected(read):
    assert read("5,9\n1,2\n3,4\n", header_row=1).cells.columns == ["5", "9"]
    assert read(CLEAN, header_row=0).cells.height == 31
    assert_is_the_sample(read("\n".join(lines(":")), separator=":"))
    assert read("é,b\n1,2\n".encode("cp850"), encoding="cp850").cells.columns == ["é", "b"]
    book = workbook(Large=[HEADER, *ROWS, *ROWS], Small=[HEADER, *ROWS])
    assert_is_the_sample(read(book, sheet="small"))
    assert_is_the_sample(read(book, sheet="2"))


def test_excel_cells_keep_their_digits_zeros_and_dates(read):
    rows = [["code", "tiny", "day"], ["007", 1.23456789012e-12, datetime(2024, 2, 1)]]
    assert read(workbook(data=rows)).cells.row(0) == ("007", "1.23456789012e-12", "2024-02-01")


def test_arrays(read):
    array = np.random.default_rng(0).normal(size=(5, 3)).astype(">f8")
    contents = io.BytesIO()
    np.save(contents, array)
    with pytest.raises(ValueError, match="cut short"):
        read(contents.getvalue()[:-1])
    for table in (read(contents.getvalue()), read_table(array, Reading())):
        np.testing.assert_array_equal(table.cells.to_numpy(), array)


def test_pandas_and_polars_frames_agree():
    data = {"n": [1, None, 3], "word": ["a", None, "a"], "day": [date(1970, 1, 3), None, None]}
    typed = pd.DataFrame(data).astype({"n": "Int64", "word": "category", "day": "datetime64[s]"})
    arrow = pd.DataFrame(data).convert_dtypes(dtype_backend="pyarrow")
    for frame in (typed, arrow, pd.DataFrame(data), pl.DataFrame(data), pl.LazyFrame(data)):
        columns = read_columns(read_table(frame, Reading()))
        np.testing.assert_array_equal(columns["n"].values, [1, np.nan, 3])
        np.testing.assert_array_equal(columns["day"].values, [2, np.nan, np.nan])
        assert columns["word"].levels.names == ["a", "(empty)"]


def test_nested_json_is_flattened(read):
    table = read('{"a": {"b": 1}, "v": [1, 2], "tags": ["x"]}\n{"a": {"b": 2}, "v": [3, 4]}\n')
    assert table.cells.columns == ["a.b", "v 0", "v 1", "tags"]
    assert table.cells.row(1) == (2, 3, 4, None)


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        ("", {}, "has no rows"),
        ("a,b\n", {}, "header but no rows"),
        (CLEAN + "shop, the,1,2\n", {}, "Row 32 has more cells than the header's 3"),
        ("a,b\n" + "1,2\n" * 900 + "1,2,3\n", {}, "Row 902 has more cells"),
        ("x\n1,5\n2,5\n3,25\n", {}, "decimal marks in one.* --separator"),
        ('a,b\n1,"x\n2,y\n3,z\n', {}, "Line 2 has a quoted cell"),
        ('a,b\n"x,1\n"y,2\nz,3\n', {}, "Line 2 has a quoted cell"),
        ('{"a": 1}\n\n{"a": 2,}\n', {}, "Line 3 is not valid JSON"),
        ("x,y\n1,5,2,5\n3,5,4,5\n7,1,2,2\n", {}, "Row 2 has more cells than the header's 2"),
        (SAVED["gzip"][:-20], {}, "damaged or cut short"),
        (SAVED["bzip2"][:-20] + bytes(20), {}, "damaged or cut short"),
        (SAVED["xz"][:-20], {}, "damaged or cut short"),
        (SAVED["zstandard"][:-20], {}, "damaged or cut short"),
        (SAVED["gzip"][:20] + bytes(200), {}, "damaged or cut short"),
        (SAVED["zstandard"][:9] + bytes(range(200)) * 9, {}, "damaged or cut short"),
        (SAVED["parquet"][:-20], {}, "damaged or cut short"),
        (SAVED["excel"][:-20], {}, "damaged or cut short"),
        (SAVED["excel"], {"sheet": "june"}, "no sheet 'june'. The sheets are data"),
        (zipped(a=CLEAN, b=CLEAN), {}, "one file"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), {}, "not a table"),
        (b"note,n\n" + b"it\x1a\x1a\x1as,1\n" * 50, {}, "--encoding utf-8"),
        (CLEAN, {"encoding": "klingon"}, "cannot be read as klingon"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_faulty_file_gets_a_message_with_the_cause(read, contents, options, message):
    with pytest.raises(ValueError, match=message):
        read(contents, **options)


def test_limits(read, monkeypatch):
    with pytest.raises(ValueError, match="5,001 columns"):
        read(",".join(["1"] * 5001))
    monkeypatch.setattr(limits, "MAX_CELLS", 50)
    for way in ("clean", "quoted and padded", "parquet", "excel", "json lines"):
        with pytest.raises(ValueError, match="limit is 50 cells"):
            read(SAVED[way])
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    for way in ("excel", "json lines"):
        with pytest.raises(ValueError, match="more than the limit"):
            read(SAVED[way])
    monkeypatch.setattr(limits, "BLOCK_BYTES", 100)
    monkeypatch.setattr(limits, "MAX_LINE", 100)
    with pytest.raises(ValueError, match="line is longer than the limit of 100"):
        read("a,b\n1,2\n3," + "4" * 1000)


def test_columns_are_found_by_name(read):
    table = read('Annual Income,"size, cm",a,A\n1,2,3,4\n')
    assert table.find_all("annual_income, size, cm,A") == ["Annual Income", "size, cm", "A"]
    with pytest.raises(ValueError, match=r"no column 'income'\. Did you mean 'Annual Income'"):
        table.find("income")
