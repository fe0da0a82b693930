"""TSPLIB files: problems (.tsp, .atsp) and tours (.tour), plain or gzipped."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
lazy from scipy.spatial.distance import cdist

from nc_envs.arrays import Array
from nc_envs.files import write_whole
from nc_envs.names import LONGEST, require_known
from nc_envs.tsp.distances import METRICS
from nc_envs.tsp.instance import Instance, require_size

MAX_BYTES = 2**30
SPATIAL = {"EUC_3D": "euclidean", "MAN_3D": "cityblock", "MAX_3D": "chebyshev"}
# A triangle read column by column is the opposite triangle read row by row.
TRIANGLES = {  # (is it the upper one by rows?, does it have the diagonal?)
    "UPPER_ROW": (True, False),
    "LOWER_ROW": (False, False),
    "UPPER_DIAG_ROW": (True, True),
    "LOWER_DIAG_ROW": (False, True),
    "UPPER_COL": (False, False),
    "LOWER_COL": (True, False),
    "UPPER_DIAG_COL": (False, True),
    "LOWER_DIAG_COL": (True, True),
}
SECTIONS = ("NODE_COORD_SECTION", "EDGE_WEIGHT_SECTION", "DISPLAY_DATA_SECTION")
KEYWORD = re.compile(
    r"^[ \t]*(?:(\w+_SECTION|EOF)\b[ \t]*:?|([A-Z]\w*)[ \t]*:(.*))", re.IGNORECASE | re.MULTILINE
)


def read(path: str | Path) -> Instance:
    """The problem in a TSPLIB file of type TSP or ATSP. It is named after the file."""
    stem = Path(str(path).removesuffix(".gz")).stem
    with _parsed(path) as parts:
        require_known("TYPE", [_word(parts.get("TYPE", "TSP"))], ("TSP", "ATSP"))
        for name in parts:
            if name.endswith("_SECTION") and name not in SECTIONS:
                raise ValueError(f"{name} is not supported, and ignoring it changes the problem.")
        metric, n = _word(_part(parts, "EDGE_WEIGHT_TYPE")), _dimension(parts)
        require_known("EDGE_WEIGHT_TYPE", [metric], [*METRICS, *SPATIAL])
        require_size(n, "EXPLICIT" if metric in SPATIAL else metric)
        if metric in SPATIAL:
            return _spatial(_points(parts, SECTIONS[0], n, 3), metric, stem)
        if metric != "EXPLICIT":
            if SECTIONS[1] in parts:
                raise ValueError(f"{SECTIONS[1]} needs EDGE_WEIGHT_TYPE EXPLICIT, not {metric}.")
            return Instance(_points(parts, SECTIONS[0], n, 2), metric=metric, name=stem)
        drawn = [name for name in (SECTIONS[2], SECTIONS[0]) if name in parts]
        display = _points(parts, drawn[0], n, 2) if drawn else None
        return Instance(weights=_weights(parts, n), name=stem, display=display)


def read_tour(path: str | Path) -> Array:
    """The first tour in a TSPLIB tour file, with cities numbered from 0."""
    with _parsed(path) as parts:
        numbers = np.append(_numbers(parts, "TOUR_SECTION"), -1.0)
        tour = numbers[: np.argmax(numbers == -1.0)]
        n = _dimension(parts) if "DIMENSION" in parts else len(tour)
        require_size(n)
        return _from_zero(tour, n, "tour")


def write_tour(path: str | Path, instance: Instance, tour: Any) -> None:
    """Write a valid tour as a TSPLIB tour file, whose cities are numbered from 1."""
    lines = [
        f"NAME : {' '.join(instance.name.split())}.tour",
        f"COMMENT : Length {instance.length(tour):.15g}",
        "TYPE : TOUR",
        f"DIMENSION : {instance.cities}",
        "TOUR_SECTION",
        *(str(int(city) + 1) for city in tour),
        "-1",
        "EOF\n",
    ]
    write_whole(path, "\n".join(lines).encode())


@contextmanager
def _parsed(path: str | Path) -> Iterator[dict[str, str]]:
    """The text that belongs to each keyword. An error in the block gets the file's name."""
    try:
        _, *pieces = KEYWORD.split(_text(Path(path)))
        parts: dict[str, str] = {}
        for section, key, value, body in zip(*(pieces[k::4] for k in range(4)), strict=True):
            name = (section or key).upper()
            if name in parts and name not in ("COMMENT", "EOF"):
                raise ValueError(f"{name} appears twice.")
            parts[name] = body if section else value
        yield parts
    except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path}: {error}") from None


def _text(path: Path) -> str:
    if path.stat().st_size < MAX_BYTES:
        opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            if len(text := file.read(MAX_BYTES)) < MAX_BYTES:
                return text
    raise ValueError(f"The file is over the limit of {MAX_BYTES // 2**20:,} MB.")


def _part(parts: dict[str, str], name: str) -> str:
    if name not in parts:
        raise ValueError(f"{name} is missing. Is this a TSPLIB file, saved as UTF-8 text?")
    return parts[name]


def _word(value: str) -> str:
    """The first word, because remarks may follow it."""
    return next(iter(value.upper().split()), "")[:LONGEST]


def _dimension(parts: dict[str, str]) -> int:
    word = _word(_part(parts, "DIMENSION"))
    if not word.isdecimal():
        raise ValueError(f"DIMENSION must be a whole number, not {word!r}.")
    return int(word)


def _numbers(parts: dict[str, str], section: str, count: int | None = None) -> Array:
    lines = _part(parts, section).splitlines()
    try:
        numbers = np.fromiter((word for line in lines for word in line.split()), np.float64)
    except ValueError as error:
        raise ValueError(f"{section} must hold only numbers ({error!s:.80}).") from None
    if count is not None and len(numbers) != count:
        raise ValueError(f"{section} has {len(numbers):,} numbers, but DIMENSION needs {count:,}.")
    return numbers


def _from_zero(ids: Array, n: int, where: str) -> Array:
    """City numbers, which count from 1 or, in some programs' files, from 0."""
    ids = ids - (0 not in ids)
    if len(ids) != n or not np.array_equal(np.sort(ids), np.arange(n)):
        raise ValueError(f"The {where} must list each of the cities 1 to {n} once.")
    return ids.astype(np.int64)


def _points(parts: dict[str, str], section: str, n: int, axes: int) -> Array:
    rows = _numbers(parts, section, n * (axes + 1)).reshape(n, axes + 1)
    return rows[np.argsort(_from_zero(rows[:, 0], n, section)), 1:]


def _weights(parts: dict[str, str], n: int) -> Array:
    form = _word(_part(parts, "EDGE_WEIGHT_FORMAT"))
    require_known("EDGE_WEIGHT_FORMAT", [form], ["FULL_MATRIX", *TRIANGLES])
    if form == "FULL_MATRIX":
        return _numbers(parts, SECTIONS[1], n * n).reshape(n, n)
    upper, diagonal = TRIANGLES[form]
    numbers = _numbers(parts, SECTIONS[1], n * (n - 1) // 2 + n * diagonal)
    lower, weights = np.tri(n, k=0 if diagonal else -1, dtype=bool), np.zeros((n, n))
    given = lower.T if upper else lower
    weights[given] = weights.T[given] = numbers
    return weights


def _spatial(points: Array, metric: str, name: str) -> Instance:
    weights = np.floor(cdist(points, points, SPATIAL[metric]) + 0.5)
    return Instance(weights=weights, name=name, display=points[:, :2])
