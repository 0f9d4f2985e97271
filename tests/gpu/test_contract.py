"""The back ends' shared contract: on a tensor in place, on host rows, and on rows that stream."""

import numpy as np
import pytest
import torch
from contract import Contract

from kentron.backends.gpu import rows


class OnCard(Contract):
    @pytest.fixture(autouse=True)
    def _quick_on_many_rows(self, request):
        if "sample" in request.node.name or "among_many" in request.node.name:
            request.getfixturevalue("long_tiles")


class TestTensorInPlace(OnCard):
    def place(self, X):
        return torch.from_numpy(np.ascontiguousarray(X)).cuda()

    def fetch(self, result):
        assert result.device.type == "cuda"
        return result.cpu().numpy()


class TestHostRows(OnCard):
    options = {"device": "cuda"}  # noqa: RUF012

    def place(self, X):
        return X

    def fetch(self, result):
        assert type(result) is np.ndarray
        return result


class TestStreamedRows(TestHostRows):
    @pytest.fixture(autouse=True)
    def _in_two_blocks(self, monkeypatch):
        def leave_on_host(card, values, k):
            return rows.Table(card, values, None, len(values) * 2 // 3 + 1)

        monkeypatch.setattr(rows, "_place", leave_on_host)
