"""A table of text, for the terminal, the page, Markdown, LaTeX and figures alike."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

BLANK = "–"
BETTER, EQUAL, WORSE = (86, 156, 214), (247, 247, 247), (236, 140, 80)
DEEPEST = 3.0  # the factor, either way, at which a colour is full


class Cell(NamedTuple):
    text: str
    strong: bool = False
    colour: str = ""
    span: tuple[float, float, float] | None = None  # a ratio's low end, value and high end


class Table(NamedTuple):
    title: str
    note: str
    header: list[str]
    rows: list[list[Cell]]
    words: frozenset[int]  # the columns that hold words, not numbers

    @classmethod
    def of(
        cls, title: str, note: str, rows: Sequence[Mapping[str, Cell | str]], words: Sequence[str]
    ) -> Table:
        """A column that is blank in every row is left out."""
        names = dict.fromkeys(name for row in rows for name in row)
        header = [name for name in names if any(row.get(name, BLANK) != BLANK for row in rows)]
        cells = [[as_cell(row.get(name, BLANK)) for name in header] for row in rows]
        return cls(
            title, note, header, cells, frozenset(i for i, n in enumerate(header) if n in words)
        )


def as_cell(value: Cell | str) -> Cell:
    return value if isinstance(value, Cell) else Cell(" ".join(value.split()))


def shade(ratio: float) -> str:
    """Blue below 1 and orange above, light enough for dark text."""
    depth = float(np.clip(math.log(ratio, DEEPEST), -1, 1))
    mixed = np.add(EQUAL, abs(depth) ** 0.7 * np.subtract(WORSE if depth > 0 else BETTER, EQUAL))
    return "#" + bytes(mixed.round().astype(np.uint8)).hex()


def name_of(row: Mapping[str, Any]) -> str:
    return row["agent"] + "".join(f" ({mark})" for mark in ("oracle", "pretrained") if row[mark])


def number(value: float) -> str:
    if not math.isfinite(value):
        return BLANK
    return f"{value:,.0f}" if value == 0 or 100 <= value < 1e9 else f"{value:#.3g}"


def ratio(value: float) -> str:
    return f"{value:.2f}" if 0.095 <= value < 10 else f"{value:.2g}" if value < 1 else number(value)


def interval(row: Mapping[str, Any]) -> str:
    return f"{ratio(row['low'])}–{ratio(row['high'])}" if row["low"] < row["high"] else BLANK


def share(value: float) -> str:
    if not math.isfinite(value):
        return BLANK
    if 0 < value < 0.0095:
        return f"{value:.1%}" if value >= 0.001 else "<0.1%"
    return f"{value:.0%}"


def duration(seconds: float) -> str:
    if not math.isfinite(seconds):
        return BLANK
    units = (("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3), ("µs", 1e-6))
    unit, size = next((pair for pair in units if seconds >= pair[1]), units[-1])
    return f"{seconds / size:.{'0f' if seconds >= 9.5 * size else '2g'}} {unit}"


def some(names: Sequence[str], most: int = 3) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more if names else BLANK
