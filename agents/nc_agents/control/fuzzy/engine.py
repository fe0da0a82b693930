"""The fuzzy engine: Mamdani min-max inference on two inputs, with the centroid as its answer.

Inputs and output run from −3 to 3, with the labels NB, NM, NS, ZO, PS, PM and PB. NB and PB are
splines, and the others wide triangles. A table's rows are the error's labels, its columns those of
the error's change, and its entries the output's, each from −3 to 3.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nc_envs.arrays import Array, Record
from nc_envs.compiled import clip, compiled, inlined, jitable
from nc_envs.names import require_known

LABELS = ("NB", "NM", "NS", "ZO", "PS", "PM", "PB")
COUNT, EDGE = len(LABELS), 3.0
Table = tuple[tuple[int | str, ...], ...]
WORK = dict.fromkeys(("of_error", "of_change", "levels"), np.zeros(COUNT))


@inlined
def grade(x: float, label: int) -> float:
    """How far x, within ±3, is this label, from 0 (NB) to 6 (PB)."""
    if label == 0 or label == COUNT - 1:
        t = clip(((x if label else -x) - 1) / 2, 0.0, 1.0)
        return 2 * t * t if t < 0.5 else 1 - 2 * (1 - t) ** 2
    peak = label - EDGE
    width = min(2.0, EDGE + peak if x < peak else EDGE - peak)
    return max(1 - abs(x - peak) / width, 0.0)


UNIVERSE = np.linspace(-EDGE, EDGE, 61)
SHAPES = np.array([[grade(x, label) for x in UNIVERSE] for label in range(COUNT)])
WIDTHS = np.pad(np.ones(len(UNIVERSE) - 2), 1, constant_values=0.5)  # the trapezoid rule's
LESSONS = np.indices((13, 13)).reshape(2, -1) / 2 - EDGE  # points at which networks are taught
AREAS, MOMENTS = SHAPES @ WIDTHS, SHAPES @ (WIDTHS * UNIVERSE)


def table_of(rows: Sequence[Sequence[int | str]]) -> Array:
    """A 7 × 7 table of labels, given by name or as −3 to 3, as indices from 0 to 6."""
    if [len(row) for row in rows] != [COUNT] * COUNT:
        raise ValueError(f"A rule table has 7 rows of 7 entries, not {[len(r) for r in rows]}.")
    index = {name: i for i, label in enumerate(LABELS) for name in (label, str(i - 3))}
    names = [[str(entry).strip().upper() for entry in row] for row in rows]
    require_known("label", [name for row in names for name in row], index)
    return np.array([[index[name] for name in row] for row in names])


@inlined
def fuzzify(state: Record, error: float, change: float) -> None:
    for label in range(COUNT):
        state.of_error[label] = grade(clip(error, -EDGE, EDGE), label)
        state.of_change[label] = grade(clip(change, -EDGE, EDGE), label)


@inlined
def fire(state: Record, table: Array) -> None:
    """Set `state.levels`: for each output label, the strongest of its rules."""
    for label in range(COUNT):
        state.levels[label] = 0.0
    for i in range(COUNT):
        for j in range(COUNT if state.of_error[i] else 0):
            strength = min(state.of_error[i], state.of_change[j])
            state.levels[table[i, j]] = max(state.levels[table[i, j]], strength)


@partial(jitable, fastmath=True)
def centroid(levels: Array) -> float:
    area, moment = 1e-12, 0.0
    for k in range(len(UNIVERSE)):
        height = 0.0
        for label in range(COUNT):
            cut = levels[label] if levels[label] < SHAPES[label, k] else SHAPES[label, k]
            height = cut if cut > height else height
        area += height * WIDTHS[k]
        moment += height * WIDTHS[k] * UNIVERSE[k]
    return moment / area


@inlined
def answer(state: Record, table: Array) -> float:
    """A table's output, for the inputs that were last fuzzified."""
    fire(state, table)
    return centroid(state.levels)


def infer(table: Sequence[Sequence[int | str]], error: ArrayLike, change: ArrayLike) -> Array:
    """A rule table's output for arrays of errors and changes."""
    return survey(table_of(table), error, change)[0]


def survey(table: Array, error: ArrayLike, change: ArrayLike) -> tuple[Array, Any]:
    """The outputs, and for each a record of its grades and `levels`."""
    e, de = (np.array(x, float) for x in np.broadcast_arrays(error, change))
    if np.isnan(e).any() or np.isnan(de).any():
        raise ValueError("An error or a change is NaN.")
    outputs, work = np.empty(e.shape), np.zeros(e.size, [(name, "f8", COUNT) for name in WORK])
    _survey(table, e.ravel(), de.ravel(), work, outputs.reshape(-1))
    return outputs, work


@compiled
def _survey(table: Array, error: Array, change: Array, work: Array, outputs: Array) -> None:
    for i in range(len(error)):
        fuzzify(work[i], error[i], change[i])
        outputs[i] = answer(work[i], table)
