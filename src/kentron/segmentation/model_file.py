"""The model file: NumPy arrays and a JSON description in an .npz archive. It holds no code."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from kentron.segmentation.methods import METHODS
from kentron.segmentation.model import Model
from kentron.tables.columns import Column, Spelling
from kentron.tables.curves import CurveEncoder
from kentron.tables.encoders import CategoryEncoder, Encoder, NumberEncoder
from kentron.tables.places import PlaceEncoder
from kentron.tables.preparation import Preparation
from kentron.tables.scaling import Ruler
from kentron.tables.text import TextEncoder

FORMAT_VERSION = 1

_ENCODERS: dict[str, Any] = {
    encoder.role: encoder
    for encoder in (NumberEncoder, CategoryEncoder, CurveEncoder, TextEncoder, PlaceEncoder)
}


def write_model(model: Model, file: IO[bytes]) -> None:
    arrays: dict[str, Any] = {"centers": model.centers, "reach": model.reach}
    arrays |= {f"method.{name}": value for name, value in model.stored.items()}
    encoders = []
    for position, encoder in enumerate(model.preparation.encoders):
        fields: dict[str, Any] = {"role": encoder.role}
        for name, value in vars(encoder).items():
            if isinstance(value, np.ndarray):
                arrays[f"encoder{position}.{name}"] = value
            else:
                fields[name] = asdict(value) if isinstance(value, Ruler) else value
        encoders.append(fields)
    description = {
        "method": model.method,
        "options": {name: np.asarray(value).item() for name, value in model.options.items()},
        "names": model.names,
        "columns": {name: asdict(how) for name, how in model.preparation.spellings.items()},
        "encoders": encoders,
        "weight": model.preparation.weight,
        "keeps_outliers": model.preparation.keeps_outliers,
        "precision": model.preparation.precision,
    }
    np.savez(file, format_version=FORMAT_VERSION, description=json.dumps(description), **arrays)


def load(path: str | os.PathLike[str]) -> Model:
    """Return the `Model` in the `model.npz` at `path`, or in that folder of results.

    Examples
    --------
    >>> model = kentron.load("segments/model.npz")  # doctest: +SKIP
    >>> model.assign("new_customers.csv").labels  # doctest: +SKIP
    """
    path = Path(path).expanduser()
    path = path / "model.npz" if path.is_dir() else path
    with path.open("rb") as file:
        try:
            archive = np.load(file, allow_pickle=False)
            version = int(archive["format_version"])
            if version <= FORMAT_VERSION:
                return _checked(_rebuild(dict(archive.items()), path))
        except Exception as error:  # Damaged bytes can make the parsers raise nearly any kind.
            raise ValueError(
                f"{path} is not a Kentron model, or is damaged. "
                "Use the model.npz that kentron cluster wrote."
            ) from error
    raise ValueError(
        f"{path} has format {version}, and this Kentron reads up to {FORMAT_VERSION}. Upgrade it."
    )


def _rebuild(arrays: dict[str, Any], path: Path) -> Model:
    description = json.loads(str(arrays["description"]))
    encoders: list[Encoder] = []
    for position, fields in enumerate(description["encoders"]):
        prefix = f"encoder{position}."
        fields |= {
            key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)
        }
        if "ruler" in fields:
            fields["ruler"] = Ruler(**fields["ruler"])
        encoders.append(_ENCODERS[fields.pop("role")](**fields))
    spellings = {name: Spelling(**how) for name, how in description["columns"].items()}
    preparation = Preparation(
        encoders,
        spellings,
        *(description[key] for key in ("weight", "keeps_outliers", "precision")),
    )
    names, method, options = (description[key] for key in ("names", "method", "options"))
    stored = {name: arrays[f"method.{name}"][()] for name in METHODS[method].stores}
    centers, reach = arrays["centers"], arrays["reach"]
    return Model(preparation, centers, reach, names, method, options, stored, path)


def _checked(model: Model) -> Model:
    """Try it on a row of gaps, so that a fault shows now and not halfway through a table."""
    preparation, gap = model.preparation, pl.Series([None], dtype=pl.Float64)
    columns = {name: Column(name, gap, how) for name, how in preparation.spellings.items()}
    with np.errstate(all="raise", under="ignore"):
        X = preparation.transform(columns).X
    preparation.treatments(preparation.findings(columns, preparation.no_findings()))
    is_sound = (
        model.centers.shape == (len(model.names), X.shape[1])
        and model.reach.shape == (model.k,)
        and all(array.dtype.kind == "f" for array in (X, model.centers, model.reach))
        and all(np.isfinite(array).all() for array in (X, model.centers))
        and all(isinstance(name, str) for name in model.names)
    )
    if not is_sound:
        raise ValueError("The centers do not fit the preparation.")
    return model
