"""These tests run on a GPU where there is one, and else in Triton's interpreter on a stand-in."""

import os

import pytest
import torch

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # before any kernel is defined


def pytest_configure(config):
    # The interpreter says so of a row that overflows float16, which is then settled in float64.
    config.addinivalue_line("filterwarnings", "ignore:All-NaN slice:RuntimeWarning")


@pytest.fixture(autouse=True)
def card():
    """The stand-in, or None."""
    if torch.cuda.is_available():
        yield None
    else:
        from gpu.simulated import SimulatedCard

        with SimulatedCard().installed() as simulated:
            yield simulated


@pytest.fixture
def simulated(card):
    return card or pytest.skip("only the stand-in can be counted on and made small")


@pytest.fixture
def long_tiles(card, monkeypatch):
    """The interpreter's time goes by programs, and hardly by their size."""
    from kentron.kernels.gpu import tiles

    def lengthened(choose):
        return lambda *facts: choose(*facts)._replace(ROWS=4096)

    def exact_tile(d, size, widest, choose=tiles.exact_tile):
        return 4096, choose(d, size, widest)[1]

    if card:
        monkeypatch.setattr(tiles, "for_sweep", lengthened(tiles.for_sweep))
        monkeypatch.setattr(tiles, "for_settle", lengthened(tiles.for_settle))
        monkeypatch.setattr(tiles, "exact_tile", exact_tile)
        monkeypatch.setattr(tiles, "LIST_ROWS", 2**15)
