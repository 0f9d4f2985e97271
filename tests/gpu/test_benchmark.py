from pathlib import Path

import pytest


def test_the_benchmark_runs_and_counts_wrong_labels(monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks import gpu

    def all_in_one(X, start, n_steps):
        return start, X[:, 0].int() * 0

    monkeypatch.setattr(gpu, "peers", lambda: {"careless": all_in_one})
    monkeypatch.setattr(gpu, "ROUNDS", 1)
    gpu.against_peers([(100, 3, 4, "float16")], [2])
    line = next(line for line in capsys.readouterr().out.splitlines() if "careless" in line)
    ours, theirs = (float(cell.strip(" %")) for cell in line.split("|")[-3:-1])
    assert ours == 0
    assert theirs == pytest.approx(75, abs=25)
