"""An identified model in physical units: simulating it, and saving it."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import nc_agents.storage as storage
from nc_agents.identification.online import Online
from nc_agents.identification.plant import as_plant, rest
from nc_agents.identification.series import WINDOW, Series
from nc_agents.identification.signals import Channels, table
from nc_agents.identification.simulators import Committee, Simulator, Stack, free_run
from nc_agents.identification.soundness import LONGEST_LAG, check_simulator
from nc_envs.arrays import Array
from nc_envs.checks import number, positive, whole
from nc_envs.plant import Plant

FORMAT = 1


@dataclass(frozen=True)
class Lag:
    """One path as K exp(−θs) / (τs + 1), or as K exp(−θs) / (τ²s² + 2ζτs + 1)."""

    input: str
    output: str
    gain: float  # K
    lag: float  # τ, in the unit of dt
    delay: float  # θ, in the unit of dt
    damping: float | None = None  # ζ, of a second-order lag


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `identify` returns.

    Attributes:
        kind: "arx", "narx" and so on, with its orders and delay in `structure`.
        validation: The free-run error on validation rows, in standard deviations of the outputs.
        lags: The gain, lag and dead time of each path, from the best lag model tried.
        lead: For an inverse model, how many rows ahead it reads the wanted outputs. Else None.
        rows_fitted: How many rows the last fit used. A very long log is sampled.
        linear: The best linear model tried, for comparison. It is not saved.
        tried: (kind, structure, validation error) of every candidate. It is not saved.
    """

    kind: str
    structure: str
    dt: float
    inputs: Channels
    outputs: Channels
    validation: float
    lags: list[Lag]
    lead: int | None
    rows_fitted: int
    simulator: Simulator
    linear: Model | None = None
    tried: list[tuple[str, str, float]] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<{self.kind} model: {self.structure}>"

    def simulate(self, u: ArrayLike, y: ArrayLike | None = None) -> Array:
        """A free run, with a row for each row of `u`, of which the first are the given `y`.

        The last 50 given rows set the start state. Without any, it starts at rest under u[0].
        One output comes back flat if `y`, or else `u`, was flat.
        """
        drive = self.inputs.standard(table(u, "u", len(self.inputs.names)))
        drive = drive[np.minimum(np.arange(len(drive)) + (self.lead or 0), len(drive) - 1)]
        whole = np.array([[0, len(drive)]])
        known = np.full((len(drive), len(self.outputs.names)), np.nan)
        series, simulator = Series(drive, known, whole), self.simulator
        if y is None or not np.size(y):
            start = rest(simulator, drive[0], np.zeros(known.shape[1]))
            result = self.outputs.physical(
                simulator.measure(simulator.run(series, whole, start))[0]
            )
        else:
            given = table(y, "y", known.shape[1], gaps=True)
            if len(given) > len(drive) or np.isnan(given[-WINDOW:]).all():
                raise ValueError(
                    f"y must hold known outputs of the first rows of u's {len(drive)}."
                )
            known[: len(given)] = self.outputs.standard(given)
            run = free_run(simulator, series, np.array([[len(given), len(drive)]]))[0]
            result = np.vstack([given, self.outputs.physical(run)])
        flat = np.ndim(u if y is None else y) == 1 and result.shape[1] == 1
        return result[:, 0] if flat else result

    def as_plant(self, like: Plant | None = None, **options: Any) -> Plant:
        """A compiled plant whose input limits and set points come from the data.

        `options` are fields of `Plant`, such as `inputs` and `outputs`. `like` takes the limits,
        sensors and task from another plant, so that one agent can serve both.
        """
        return as_plant(self, like, options)

    def online(self, rule: str = "least-squares", **settings: float) -> Online:
        """A copy that goes on learning sample by sample."""
        return Online.of(self, rule, **settings)

    def save(self, path: str | Path) -> None:
        header: dict[str, Any] = {name: getattr(self, name) for name in _PLAIN}
        header |= {"inputs": asdict(self.inputs), "outputs": asdict(self.outputs)}
        header |= {"lags": [asdict(lag) for lag in self.lags]}
        storage.write(path, "model", FORMAT, {"model": header}, self.simulator.arrays())


_PLAIN = ("kind", "structure", "dt", "validation", "lead", "rows_fitted")


def load_model(path: str | Path) -> Model:
    """Open a file that `Model.save` wrote. It needs no torch, and runs no code from the file."""
    header, arrays = storage.read(path, "model", FORMAT)
    with storage.unpacking(path):
        saved = header["model"]
        inputs, outputs = Channels(**saved["inputs"]), Channels(**saved["outputs"])
        simulator = (Stack if "shape" in arrays else Committee).from_arrays(arrays)
        check_simulator(simulator, len(inputs.names), len(outputs.names))
        positive("dt", saved["dt"])
        lead = None if saved["lead"] is None else whole("lead", saved["lead"], 0, LONGEST_LAG)
        lags = [Lag(**lag) for lag in saved["lags"]]
        for lag in lags:
            number("A lag with its delay", lag.lag + lag.delay)
        plain: dict[str, Any] = {name: saved[name] for name in _PLAIN} | {"lead": lead}
        return Model(**plain, inputs=inputs, outputs=outputs, lags=lags, simulator=simulator)
