"""Saved files: safetensors arrays with one JSON header. Opening one never runs code from it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from nc_envs.arrays import Array
from nc_envs.files import write_whole

HEADER = "nc-envs"


def write(
    path: str | Path,
    kind: str,
    version: int,
    header: Mapping[str, Any],
    arrays: Mapping[str, Array],
) -> None:
    """Store `arrays` and the JSON-able `header` as a file of this kind ("agent", "model")."""
    metadata = {HEADER: json.dumps({"kind": kind, "format": version, **header})}
    dense = {name: np.array(array, order="C") for name, array in arrays.items()}
    write_whole(path, save(dense, metadata))


def read(path: str | Path, kind: str, version: int) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header and arrays of a file of this kind, in a format no newer than `version`."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})[HEADER])
            found, written = header["kind"], int(header["format"])
            arrays = file.get_tensors()
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not a saved {kind}, or is damaged ({error}).") from error
    if found != kind:
        raise ValueError(f"{path} holds a saved {found}, not a saved {kind}.")
    if written > version:
        raise ValueError(f"{path} has format {written}, but this nc-envs reads up to {version}.")
    return header, arrays
