"""A fixture under which a table of some thousand rows counts as a very large one."""

import pytest

from kentron.tables import limits


@pytest.fixture
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 2**16)
    monkeypatch.setattr(limits, "WHOLE_CELLS", 5_000)
    monkeypatch.setattr(limits, "SAMPLE_CELLS", 2_000)
    monkeypatch.setattr(limits, "FEATURE_BYTES", 2**18)
