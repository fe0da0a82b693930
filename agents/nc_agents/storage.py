"""Saved files: safetensors arrays with one JSON header. Opening one never runs code from it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from nc_envs.arrays import Array
from nc_envs.checks import whole
from nc_envs.digest import digest
from nc_envs.files import write_whole

HEADER, CHECKSUM = "nc-envs", "checksum"
MAX_BYTES = 4 * 2**30


def write(
    path: str | Path,
    kind: str,
    version: int,
    header: Mapping[str, Any],
    arrays: Mapping[str, Array],
) -> None:
    """Store `arrays` and the JSON-able `header` as a file of this kind ("agent", "model")."""
    text = json.dumps({"kind": kind, "format": version, **header})
    dense = {name: np.array(array, order="C") for name, array in arrays.items()}
    write_whole(path, save(dense, {HEADER: text, CHECKSUM: _checksum(text, dense)}))


def read(path: str | Path, kind: str, version: int) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header and arrays of a file of this kind, in a format no newer than `version`."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    if Path(path).stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_BYTES >> 30} GiB for a saved {kind}.")
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            header = json.loads(metadata[HEADER])
            found, written = header["kind"], whole("format", header["format"], 1)
            arrays = file.get_tensors()
    except (SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a saved {kind}, or is damaged ({error}).") from error
    if found != kind:
        raise ValueError(f"{path} holds a saved {found}, not a saved {kind}.")
    if written > version:
        raise ValueError(f"{path} has format {written}, but this nc-envs reads up to {version}.")
    if CHECKSUM in metadata and metadata[CHECKSUM] != _checksum(metadata[HEADER], arrays):
        raise ValueError(f"{path} is damaged: its checksum does not match its content.")
    return header, arrays


@contextmanager
def unpacking(path: str | Path) -> Iterator[None]:
    """Whatever goes wrong in the block is a fault of this file."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path} is damaged or unusable: {error}") from error
    except (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError) as error:
        raise ValueError(f"{path} is damaged: {type(error).__name__}: {error}") from error


def _checksum(header: str, arrays: Mapping[str, Array]) -> str:
    named = sorted(arrays.items())
    forms = [f"{name} {array.dtype} {array.shape}" for name, array in named]
    return digest(header, *forms, *(array.tobytes() for _, array in named))
