import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from kentron.segmentation.methods import METHODS

RNG = np.random.default_rng(0)
KINDS = np.repeat([0, 1, 2], [50, 30, 20])
ROWS = [
    [f"{i:05}", f"${spend:,.2f}", f"{change:.1f}", "=1+1" if i == 3 else "汉"]
    for i, (spend, change) in enumerate(RNG.normal(np.c_[1000 + 900 * KINDS, -9 * KINDS], [60, 1]))
]
HEADER = ["id", "spend", "change", "note"]


@pytest.fixture(autouse=True)
def shops(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open("shops.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([HEADER, *ROWS, ["Total", "$163,000", "", ""]])


def in_new_process(line, code="", **options):
    script = f"import sys\nfrom kentron.cli import main\ntry: main()\nfinally: {code or 'pass'}"
    command = [sys.executable, "-c", script, *line.split()]
    return subprocess.run(command, capture_output=True, check=True, **options).stdout


def rows_of(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file))


def test_cluster_with_no_other_word(kentron):
    status, out, err = kentron("cluster shops.csv")
    assert (status, err) == (0, "")
    assert "k = 3." in out
    assert re.search(r"2 +20 +20%  very high spend \(\$2,[78]\d\d\), low change \(-18", out)
    assert sorted(os.listdir("shops-segments")) == ["labels.csv", "model.npz", "report.html"]

    header, *rows, total = rows_of("shops-segments/labels.csv")
    assert header == [*HEADER, "cluster", "distance", "outlier"]
    assert [row[:3] for row in rows] == [row[:3] for row in ROWS]
    assert [row[3] for row in rows[2:4]] == ["汉", "'=1+1"]
    assert [int(row[4]) for row in rows] == KINDS.tolist()
    assert total == ["Total", "$163,000", "", "", "", "", ""]


def test_json(kentron):
    printed = json.loads(kentron("cluster shops.csv -k 3 --ignore id --ignore note --json")[1])
    assert [printed[key] for key in ("rows", "k", "sizes")] == [100, 3, [50, 30, 20]]
    assert printed["features"] == ["spend", "change"]


def test_assign_and_refit(kentron):
    kentron("cluster shops.csv -k 3 -o first")
    assert kentron("assign first/model.npz shops.csv -o again.csv")[0] == 0
    assert rows_of("again.csv") == rows_of("first/labels.csv")
    assert kentron("assign first shops.csv")[1] == Path("again.csv").read_text(encoding="utf-8")
    assert json.loads(kentron("assign first shops.csv --json")[1])["labels"] == KINDS.tolist()
    assert kentron("cluster shops.csv --from first/model.npz -o second")[0] == 0
    assert [row[4] for row in rows_of("second/labels.csv")] == [r[4] for r in rows_of("again.csv")]


def test_the_help_names_every_method(kentron):
    out = kentron("cluster --help")[1]
    assert all(name in out for name in METHODS)


def test_trimmed_rows_are_counted_apart(kentron):
    out = kentron("cluster shops.csv -k 3 --method trimmed --trim 0.1")[1]
    assert "k = 3, by trimmed k-means (trim 0.1)." in out
    assert re.search("-1 +10 +10%  in no cluster", out)
    printed = json.loads(kentron("assign shops-segments shops.csv --json")[1])
    assert (printed["method"], printed["unlabeled"], sum(printed["sizes"])) == ("trimmed", 10, 90)


def test_earlier_results_are_not_clustered_on(kentron):
    kentron("cluster shops.csv -k 3 -o first")
    printed = json.loads(kentron("cluster first/labels.csv -k 3 --json")[1])
    assert printed["features"] == ["spend", "change"]


def test_choose_k(kentron):
    assert "k = 3." in kentron("choose-k shops.csv")[1]
    printed = json.loads(kentron("choose-k shops.csv --max-k 5 --json")[1])
    assert (printed["k"], printed["table"]["k"]) == (3, [1, 2, 3, 4, 5])
    assert os.listdir() == ["shops.csv"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cluster", "Missing argument"),
        ("cluster missing.csv", "missing.csv: No such file"),
        ("cluster .", "would become part of the input"),
        ("choose-k .", "holds no Parquet file"),
        ("cluster shops.csv -k many", "'-k'"),
        ("cluster shops.csv -k 101", "100 rows cannot form 101 clusters"),
        ("cluster shops.csv --scale big", "'robust'"),
        ("cluster shops.csv --colums a", "--columns"),
        ("cluster shops.csv --ignore spent", "Did you mean 'spend'?"),
        ("cluster shops.csv --columns spend --ignore spend", "both --columns and --ignore"),
        ("cluster shops.csv --weight note", "not numbers"),
        ("cluster shops.csv --sheet 2", "not a spreadsheet"),
        ("cluster shops.csv -k 3 -o shops.csv", "not a folder"),
        ("assign shops.csv shops.csv", "not a Kentron model"),
    ],
)
def test_a_mistake_gets_one_line(kentron, line, message):
    status, out, err = kentron(line)
    assert status != 0
    assert message in err
    assert (out, err.count("\n")) == ("", 1)
    assert os.listdir() == ["shops.csv"]


@pytest.mark.parametrize(
    "line",
    [
        "cluster first/labels.csv -o first",
        "cluster shops.csv --from first -o first",
        "assign first shops.csv -o ./shops.csv",
        "assign first shops.csv -o first/model.npz",
    ],
)
def test_no_input_is_written_over(kentron, line):
    kentron("cluster shops.csv -k 3 -o first")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    status, _, err = kentron(line)
    assert status == 1
    assert "is an input" in err
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_control_characters_do_not_reach_the_terminal(kentron):
    Path("odd.csv").write_text("\x1b[2Jx,y\n" + "1,2\n2,3\n9,9\n" * 30)
    assert "?[2Jx" in kentron("cluster odd.csv -k 2")[1]


@pytest.mark.parametrize("command", ["", "cluster", "assign", "choose-k", "sites"])
def test_help_has_examples(kentron, command):
    status, out, _ = kentron(f"{command} --help")
    assert status == 0
    assert f"kentron {command}" in out.partition("Examples:")[2]


def test_every_run_gives_the_same_files_and_loads_no_heavy_library(kentron):
    kentron("cluster shops.csv -o first")
    unused = {"sklearn", "matplotlib", "pandas", "pyarrow", "kentron.algorithms.sites"}
    unused |= {f"kentron.algorithms.{m.module}" for m in METHODS.values() if m.module != "kmeans"}
    code = f"print({unused} & set(sys.modules))"
    environment = os.environ | {"OMP_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"}
    assert in_new_process("cluster shops.csv -o second", code, env=environment).endswith(b"set()\n")
    for name in ("labels.csv", "report.html", "model.npz"):
        assert Path("first", name).read_bytes() == Path("second", name).read_bytes()


def test_standard_input_under_an_ascii_locale():
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    table = "宽,高\n1,2\n2,3\n9,9\n".encode()
    printed = json.loads(in_new_process("cluster - -k 2 --json", input=table, env=environment))
    assert (printed["features"], printed["sizes"]) == (["宽", "高"], [2, 1])


def test_a_terminal_shows_progress(kentron, monkeypatch):
    from kentron.cli.progress import progress_bar

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress_bar() as progress:
        progress("Choosing k", 3, 10)
    assert "Choosing k" in kentron("--version")[2]


@pytest.mark.parametrize("line", ["cluster x.csv -k 3-6", "cluster x.csv --ignor a", "clustr"])
def test_a_wrong_option_is_told_in_whole_sentences(kentron, line):
    status, _, complaint = kentron(line)
    assert status == 2
    assert re.search(r"[^.?][.?] See --help\.$", complaint)
