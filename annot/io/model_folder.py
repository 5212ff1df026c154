"""A model on disk: card.json for people and scalars, arrays.npz for plain arrays. Loading runs no code."""

import dataclasses
import hashlib
import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from annot.arrays import require
from annot.errors import AnnotError

FORMAT_VERSION = 1
CARD, ARRAYS = "card.json", "arrays.npz"
LARGEST = 200_000_000  # bytes, unpacked

Parts = TypeVar("Parts")


def write_model(folder: Path, parts: object, card: Mapping[str, Any]) -> None:
    """`parts` is a dataclass of arrays, scalars, tuples and more such dataclasses, stored by dotted name."""
    values = dict(_flatten(parts, ""))
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    scalars = {name: np.array(value).item() for name, value in values.items() if name not in arrays}
    thresholds = {name: scalars.pop(name) for name in list(scalars) if name.endswith("threshold")}
    np.savez_compressed(folder / ARRAYS, allow_pickle=False, **arrays)
    whole = {"format_version": FORMAT_VERSION, **card, "thresholds": thresholds, "settings": scalars}
    (folder / CARD).write_text(json.dumps(whole, indent=2, allow_nan=False) + "\n", "utf-8")


def read_model(folder: Path, kind: type[Parts]) -> tuple[Parts, dict[str, Any], str]:
    """The parts, the card, and a checksum of both files."""
    try:
        require(
            all((folder / name).stat().st_size <= LARGEST for name in (CARD, ARRAYS)), "it is over 200 MB"
        )
        card = json.loads((folder / CARD).read_bytes())
        if card["format_version"] > FORMAT_VERSION:
            raise AnnotError(
                f"The model {folder} has format {card['format_version']}, and this annot reads up to "
                f"{FORMAT_VERSION}: upgrade annot."
            )
        with zipfile.ZipFile(folder / ARRAYS) as archive:
            require(
                sum(entry.file_size for entry in archive.infolist()) <= LARGEST, "it unpacks to over 200 MB"
            )
        with np.load(folder / ARRAYS, allow_pickle=False) as arrays:
            values = {**card["thresholds"], **card["settings"], **arrays}
        checksum = hashlib.sha256(b"".join((folder / name).read_bytes() for name in (CARD, ARRAYS)))
        return _build(kind, "", values), card, checksum.hexdigest()[:16]
    except (
        OSError, ValueError, LookupError, TypeError, EOFError, MemoryError, RuntimeError, OverflowError,
        zipfile.BadZipFile, zlib.error,
    ) as error:  # fmt: skip
        cause = f"{error} is missing" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise AnnotError(
            f"The model {folder} is damaged ({cause}): copy it again, or rerun `annot train`."
        ) from error


def _flatten(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            yield from _flatten(getattr(value, field.name), f"{name}{field.name}.")
    elif isinstance(value, tuple):
        yield f"{name}count", len(value)
        for index, item in enumerate(value):
            yield from _flatten(item, f"{name}{index}.")
    else:
        yield name[:-1], value


def _build(kind: Any, name: str, values: Mapping[str, Any]) -> Any:
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        return kind(
            **{field: _build(hint, f"{name}{field}.", values) for field, hint in get_type_hints(kind).items()}
        )
    if get_origin(kind) is tuple:
        return tuple(
            _build(get_args(kind)[0], f"{name}{index}.", values) for index in range(values[f"{name}count"])
        )
    value = values[name[:-1]]
    if kind is float:
        require(isinstance(value, int | float) and math.isfinite(value), f"{name[:-1]} is not a number")
        return float(value)
    require(isinstance(value, kind if kind in (int, str) else np.ndarray), f"{name[:-1]} has the wrong type")
    return np.asarray(value, order="C") if isinstance(value, np.ndarray) else value
