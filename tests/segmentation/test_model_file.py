"""Old model files still open, and no other file passes for one."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kentron
from kentron.segmentation.methods import METHODS
from kentron.segmentation.model_file import FORMAT_VERSION

MODELS = Path(__file__).parent / "models"
NEWEST = MODELS / f"format-{FORMAT_VERSION}"
MIXED = NEWEST / "kprototypes.npz"
ROWS = pl.read_csv(NEWEST / "rows.csv")
QUICK = settings(max_examples=150, derandomize=True, deadline=None)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model.npz"


@pytest.mark.parametrize("file", sorted(MODELS.glob("*/*.npz")), ids=lambda file: file.stem)
def test_a_model_of_any_release_gives_its_labels(file):
    expected = pl.read_csv(file.with_name("expected.csv"))
    assigned = kentron.load(file).assign(file.with_name("rows.csv"))
    assert assigned.labels.tolist() == expected[file.stem].to_list()
    np.testing.assert_allclose(assigned.distances, expected[f"{file.stem} distance"], atol=1e-4)


def test_every_method_has_such_a_model():
    assert {kentron.load(file).method for file in NEWEST.glob("*.npz")} == set(METHODS)


def test_a_newer_format_is_named_whatever_it_holds(path):
    np.savez(path, format_version=FORMAT_VERSION + 1, centers=np.array([print]))
    with pytest.raises(ValueError, match=f"format {FORMAT_VERSION + 1}.*Upgrade"):
        kentron.load(path)


@pytest.mark.parametrize(
    "centers", [np.array([print]), np.full((3, 6), np.nan), np.zeros((3, 5)), np.full((3, 6), "1")]
)
def test_centers_must_be_numbers_that_fit(path, centers):
    with np.load(MIXED) as arrays:
        assert arrays["centers"].shape == (3, 6)
        np.savez(path, **{**arrays, "centers": centers})
    with pytest.raises(ValueError, match="not a Kentron model"):
        kentron.load(path)


@pytest.mark.parametrize("name", ["number", "text", "kernel", "trimmed"])
def test_every_array_is_checked(path, name):
    with np.load(NEWEST / f"{name}.npz") as archive:
        arrays = dict(archive)
    for key in arrays.keys() - {"format_version", "description"}:
        blank = [] if key == "reach" else [np.full(arrays[key].shape, np.nan)]
        for odd in np.array("x"), np.zeros(0), arrays[key][None], *blank:
            np.savez(path, **{**arrays, key: odd})
            with pytest.raises(ValueError, match="is damaged"):
                kentron.load(path)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear", "neighbors"])
def test_a_model_of_each_kernel_passes_the_checks(tmp_path, kernel):
    result = kentron.segment(ROWS.select("x", "y"), 3, method="kernel", kernel=kernel)
    result.save(tmp_path)
    assert np.array_equal(kentron.load(tmp_path).assign(ROWS).labels, result.labels)


@QUICK
@given(st.integers(0, MIXED.stat().st_size - 1))
def test_a_file_cut_anywhere_is_refused(path, length):
    path.write_bytes(MIXED.read_bytes()[:length])
    with pytest.raises(ValueError, match="is damaged"):
        kentron.load(path)


def outcome(path):
    """The assignment, or None where the file is refused as it should be."""
    try:
        model = kentron.load(path)
    except ValueError as error:
        assert "is damaged" in str(error)  # noqa: PT017
        return None
    return model.assign(ROWS)


@QUICK
@given(st.integers(0, MIXED.stat().st_size - 1), st.integers(1, 255))
def test_a_changed_byte_is_noticed_or_changes_nothing(path, position, change):
    contents = bytearray(MIXED.read_bytes())
    contents[position] ^= change
    path.write_bytes(contents)
    if (assigned := outcome(path)) is not None:
        assert np.array_equal(assigned.distances, outcome(MIXED).distances)


@QUICK
@given(st.data(), st.sampled_from([None, "odd", [], {}, [[1]], float("nan")]))
def test_an_edited_description_is_refused_or_still_works(path, data, value):
    with np.load(MIXED) as arrays:
        part = description = json.loads(str(arrays["description"]))
        while True:
            key = data.draw(st.sampled_from(list(part if type(part) is dict else range(len(part)))))
            if type(part[key]) not in (dict, list) or not part[key] or data.draw(st.booleans()):
                break
            part = part[key]
        part[key] = value
        np.savez(path, **{**arrays, "description": json.dumps(description)})
    if (assigned := outcome(path)) is not None:
        assert np.isfinite(assigned.distances).all()
