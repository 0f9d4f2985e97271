"""The model file: NumPy arrays and a JSON description in an .npz archive. It holds no code."""

import json
import math
import os
from dataclasses import asdict, fields
from pathlib import Path
from typing import IO, Any, get_args, get_origin

import numpy as np

from kentron.segmentation.methods import METHODS
from kentron.segmentation.model import Model
from kentron.tables.columns import Floats
from kentron.tables.curves import CurveEncoder
from kentron.tables.encoders import CategoryEncoder, Encoder, NumberEncoder
from kentron.tables.places import PlaceEncoder
from kentron.tables.preparation import Preparation
from kentron.tables.scaling import Ruler
from kentron.tables.spelling import Spelling
from kentron.tables.text import TextEncoder

FORMAT_VERSION = 1

_ENCODERS: dict[str, Any] = {
    encoder.role: encoder
    for encoder in (NumberEncoder, CategoryEncoder, CurveEncoder, TextEncoder, PlaceEncoder)
}
_FIELDS = {role: {f.name: f.type for f in fields(encoder)} for role, encoder in _ENCODERS.items()}


def write_model(model: Model, file: IO[bytes]) -> None:
    arrays: dict[str, Any] = {"centers": model.centers, "reach": model.reach}
    arrays |= {f"method.{name}": value for name, value in model.stored.items()}
    encoders = []
    for position, encoder in enumerate(model.preparation.encoders):
        plain: dict[str, Any] = {"role": encoder.role}
        for name in _FIELDS[encoder.role]:
            if isinstance(value := getattr(encoder, name), np.ndarray):
                arrays[f"encoder{position}.{name}"] = value
            else:
                plain[name] = value._asdict() if isinstance(value, Ruler) else value
        encoders.append(plain)
    spellings = list(dict.fromkeys(model.preparation.spellings.values()))
    description = {
        "method": model.method,
        "options": {name: np.asarray(value).item() for name, value in model.options.items()},
        "names": model.names,
        "spellings": list(map(asdict, spellings)),
        "columns": {
            name: spellings.index(how) for name, how in model.preparation.spellings.items()
        },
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
                return _rebuild(archive, path)
        except Exception as error:  # Damaged bytes can make the parsers raise nearly any kind.
            raise ValueError(
                f"{path} is not a Kentron model, or is damaged. "
                "Use the model.npz that kentron cluster wrote."
            ) from error
    raise ValueError(
        f"{path} has format {version}, and this Kentron reads up to {FORMAT_VERSION}. Upgrade it."
    )


def _rebuild(archive: Any, path: Path) -> Model:
    """Check each part, so that a fault shows now and not halfway through a table."""
    description = json.loads(str(archive["description"]))
    encoders = [_encoder(archive, *numbered) for numbered in enumerate(description["encoders"])]
    known = [Spelling(**how) for how in description["spellings"]]
    spellings = {name: known[place] for name, place in description["columns"].items()}
    preparation = Preparation(
        encoders,
        spellings,
        *(description[key] for key in ("weight", "keeps_outliers", "precision")),
    )
    names, method, options = (description[key] for key in ("names", "method", "options"))
    stored = {name: archive[f"method.{name}"][()] for name in METHODS[method].stores}
    centers, reach = archive["centers"], archive["reach"]
    is_sound = (
        _is_a(centers, Floats)
        and _is_a(names, list[str])
        and _is_a([spelling.unit for spelling in known], list[str])
        and centers.shape == (len(names), preparation.width)
        and centers.size > 0
        and (reach.shape, reach.dtype.kind) == ((len(names),), "f")
        and {name for encoder in encoders for name in encoder.names} == spellings.keys()
        and preparation.precision in ("float64", "float32")
        and METHODS[method].is_sound(centers, stored)
    )
    if not is_sound:
        raise ValueError("The centers do not fit the preparation.")
    return Model(preparation, centers, reach, names, method, options, stored, path)


def _encoder(archive: Any, position: int, plain: dict[str, Any]) -> Encoder:
    role = plain.pop("role")
    kinds = _FIELDS[role]
    found = plain | {name: archive[f"encoder{position}.{name}"] for name in kinds.keys() - plain}
    if "ruler" in found:
        found["ruler"] = Ruler(**found["ruler"])
    encoder = _ENCODERS[role](**found)
    is_typed = all(_is_a(found[name], kind) for name, kind in kinds.items())
    if not (is_typed and encoder.names and encoder.is_sound()):
        raise ValueError(f"Encoder {position} is unsound.")
    return encoder


def _is_a(value: Any, kind: Any) -> bool:
    """Whether a value has the type that its field declares. Floats must be finite."""
    if kind is Ruler:
        return _is_a(list(value), list[float])
    if get_origin(kind) is list:
        (item,) = get_args(kind)
        is_list = type(value) is list and set(map(type, value)) <= {item}
        return is_list and (item is not float or all(map(math.isfinite, value)))
    if kind in (bool, float):
        return _is_a([value], list[kind])
    return value.dtype.kind == "f" and bool(np.isfinite(value).all())
