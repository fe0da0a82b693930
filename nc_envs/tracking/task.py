"""A plant with a scenario and a cost: everything that defines an environment's episodes."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from nc_envs.checks import number, positive, whole
from nc_envs.names import require_known
from nc_envs.plant import Plant, bounds
from nc_envs.registry import get_plant
from nc_envs.tracking.layout import BOUND, Layout
from nc_envs.tracking.scenario import SCENARIOS, Scenario

PLANT_OPTIONS = ("params", "inputs", "outputs", "safety", "horizon", "hold", "x0", "u0")
MAX_WINDOW = 2_000
DELAY_MARGIN = 2  # past inputs kept beyond the dead time, which the `delay` scenario needs


@dataclass(frozen=True, eq=False)
class Task:
    """The cost of a step is |r − y| / output range + effort · |Δu| / input range, up to `cap`.

    Each term is averaged over its channels. A failure is charged `cap` for every remaining step.

    Attributes:
        preview: The steps ahead for which the reference is shown.
        history: The past outputs and inputs that are shown. Dead time adds inputs.
        pixels: Observe four frames of the plant's sketch instead, with the target in each.
    """

    plant: Plant
    scenario: Scenario
    preview: int = 5
    history: int = 4
    effort: float = 0.01
    cap: float = 1.0
    pixels: bool = False

    def __post_init__(self) -> None:
        whole("preview", self.preview, 0, MAX_WINDOW)
        whole("history", self.history, 1, MAX_WINDOW)
        number("effort", self.effort)
        positive("cap", self.cap)
        if self.pixels and self.plant.sketch is None:
            raise ValueError("pixels=True needs a plant with a sketch, such as nc/Arm-v0.")
        table, outputs = self.scenario.reference, len(self.plant.outputs)
        if not isinstance(table, str) and table.shape[1] != outputs:
            raise ValueError(f"The reference has {table.shape[1]} columns for {outputs} outputs.")
        low, high = bounds(self.plant.outputs)
        if (
            not isinstance(table, str)
            and (abs(2 * table - low - high) > BOUND * (high - low)).any()
        ):
            raise ValueError("The reference lies far outside the outputs' ranges: widen `outputs`.")

    @cached_property
    def layout(self) -> Layout:
        plant = self.plant
        low, high = bounds(plant.inputs)
        dead_time = plant.dynamics.lag + (plant.dynamics.fraction > 0)
        sensors = {name: i for i, name in enumerate(plant.sensors)}
        return Layout(
            output_names=tuple(plant.outputs),
            input_names=tuple(plant.inputs),
            sensor_names=tuple(plant.sensors),
            ranges=(*plant.outputs.values(), *plant.inputs.values(), *plant.sensors.values()),
            preview=int(self.preview),
            past_outputs=int(self.history),
            past_inputs=max(int(self.history), dead_time + DELAY_MARGIN),
            rest=tuple(((2 * plant.rest - low - high) / (high - low)).tolist()),
            wrapped=tuple(name in plant.wrap for name in plant.outputs),
            inner=tuple(sensors.get(plant.inner.get(name, ""), -1) for name in plant.outputs),
        )


def make_task(plant: Plant | str, scenario: Scenario | str = "nominal", **options: Any) -> Task:
    """The task that an env's options describe. Each is a field of `Task`, `Scenario` or `Plant`."""
    if not isinstance(plant, Plant):
        plant = get_plant(plant)
    if not isinstance(scenario, Scenario):
        require_known("scenario", [scenario], SCENARIOS)
        scenario = SCENARIOS[scenario]
    owners = [[f.name for f in fields(Task)[2:]], [f.name for f in fields(Scenario)], PLANT_OPTIONS]
    require_known("option", options, [name for names in owners for name in names])
    own, stresses, physical = ({k: v for k, v in options.items() if k in names} for names in owners)
    return Task(
        plant.replace(**physical) if physical else plant, replace(scenario, **stresses), **own
    )
