"""A task and its episodes as records, which compiled code reads by name.

Array fields carry their lengths in their type, so the kernel's loops have constant bounds.
Inputs, outputs and references are scaled to ±1 unless a field says that it is physical.
"""

import math
from typing import Any

import numpy as np

from nc_envs.arrays import Array
from nc_envs.dynamics import params_holder
from nc_envs.plant import bounds
from nc_envs.tracking.scenario import REFERENCES
from nc_envs.tracking.task import DELAY_MARGIN, Task

DIVERGED = 1_000  # ranges away from the set points


def task_record(task: Task) -> Array:
    """What all rows share, with the scratch space of the row that is being stepped."""
    plant, scenario = task.plant, task.scenario
    u_low, u_high = bounds(plant.inputs)
    measured = {**plant.outputs, **plant.sensors}
    y_low, y_high = bounds(measured)
    y_mid, y_half, ny = (y_low + y_high) / 2, (y_high - y_low) / 2, len(plant.outputs)
    safe_low, safe_high = bounds({n: plant.safety.get(n, (-math.inf, math.inf)) for n in measured})
    special = {*plant.fixed, *plant.loads, *plant.faults}
    varies = np.array([name not in special for name in plant.numbers], float)
    start_low, start_high = plant.start_bounds
    kind, table = len(REFERENCES), scenario.reference
    if isinstance(table, str):
        kind, table = REFERENCES.index(table), y_mid[None, :ny]
    else:
        table = table[np.minimum(np.arange(plant.horizon + task.preview + 1), len(table) - 1)]
    values: dict[str, Any] = {
        "before": np.zeros(len(u_low)),  # scratch, physical
        "now": np.zeros(len(u_low)),
        "horizon": int(plant.horizon),
        "effort": float(task.effort),
        "cap": float(task.cap),
        "past_inputs": np.zeros(task.layout.past_inputs, np.uint8),  # only its length matters
        "lag": plant.dynamics.lag,
        "hold": np.array(plant.hold, np.int64),
        "u_mid": (u_low + u_high) / 2,
        "u_half": (u_high - u_low) / 2,
        "u_rest": plant.rest,
        "rest": np.array(task.layout.rest),
        "y_mid": y_mid,
        "y_half": y_half,
        "y_scale": 1 / y_half,
        "turn": task.layout.turns,
        "safe_low": np.maximum(safe_low, y_mid - 2 * DIVERGED * y_half),
        "safe_high": np.minimum(safe_high, y_mid + 2 * DIVERGED * y_half),
        "start_low": plant.x0 + scenario.start * (start_low - plant.x0),
        "start_high": plant.x0 + scenario.start * (start_high - plant.x0),
        "nominal": np.array(list(plant.numbers.values()), float),
        "varies": varies,
        "gain_drifts": not any(plant.numbers[name] for name in plant.numbers.keys() - special),
        "load_range": np.array([plant.loads.get(name, 0.0) for name in plant.numbers], float),
        "input_loads": not plant.loads,
        "faults": np.array([list(plant.numbers).index(name) for name in plant.faults], np.int64),
        "spread": float(scenario.spread),
        "noise": float(scenario.noise),
        "disturbance": float(scenario.disturbance),
        "drift": float(scenario.drift),
        "delay": int(scenario.delay),
        "fault": float(scenario.fault),
        "mixed": bool(scenario.mixed),
        "reference_kind": kind,
        "table": (table - y_mid[:ny]) / y_half[:ny],
    }
    fields = [(name, np.asarray(value).dtype, np.shape(value)) for name, value in values.items()]
    record = params_holder(plant.params, *fields)
    for name, value in values.items():
        record[name] = value
    return record


def row_dtype(task: Task) -> np.dtype:
    """One episode. What every step touches comes first, to share cache lines."""
    plant, layout = task.plant, task.layout
    nx, nu, _ = plant.sizes
    ny, ns, count = len(plant.outputs), len(plant.sensors), len(plant.numbers)
    queue = plant.dynamics.lag + max(int(task.scenario.delay), DELAY_MARGIN) + 2
    signal = [("age", "i4"), ("hold", "i4"), ("origin", "f8"), ("target", "f8")]
    return np.dtype(
        [
            ("k", "i4"),
            ("calm_until", "i4"),  # no stress changes before this step
            ("lag", "i4"),
            ("failed", "?"),
            ("key", "i8"),
            ("noise", "f8"),
            ("x", "f8", (nx,)),
            ("measured", "f8", (ny + ns,)),  # true and physical
            ("y", "f8", (ny,)),  # the last outputs that were finite
            ("params", "f8", (count,)),
            ("gain", "f8", (nu,)),
            ("load", "f8", (nu,)),  # physical
            ("reference", "f8", (layout.preview + 1, ny)),
            ("outputs", "f4", (layout.past_outputs, ny)),
            ("inputs", "f4", (max(queue, layout.past_inputs), nu)),
            ("integral", "f4", (ny,)),
            ("sensors", "f4", (ns,)),
            *((name, kind, (ny,)) for name, kind in signal),  # each output's reference generator
            ("streams", "u8", (3,)),
            ("drawn", "f8", (count,)),  # the parameters before any stress
            ("param_drift", "f8", (count,)),
            ("param_load", "f8", (count,)),
            ("gain_drift", "f8", (nu,)),
            ("disturbance", "f8"),
            ("fault", "f8"),
            ("drift_at", "i4"),
            ("load_at", "i4"),
            ("fault_at", "i4"),
            ("faulty", "i4"),
        ],
        align=True,
    )


NOISE_STREAM, REFERENCE_STREAM, STRESS_STREAM = range(3)
