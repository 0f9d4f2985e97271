import sys

import pytest

from kentron.cli import main


@pytest.fixture
def kentron(capsys, monkeypatch):
    def run(line):
        monkeypatch.setattr(sys, "argv", ["kentron", *line.split()])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code or 0, *capsys.readouterr()

    return run
