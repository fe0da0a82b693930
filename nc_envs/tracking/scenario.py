"""What happens to a plant in an episode: its references, and the stresses put on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_envs.checks import floats, number, refusal, whole
from nc_envs.names import require_known

NOISE = 0.002
REFERENCES = ("steps", "ramps", "sines")
MAX_EXTRA_DELAY = 200


@dataclass(frozen=True)
class Scenario:
    """The defaults are `nominal`.

    Attributes:
        reference: "steps", "ramps", "sines", or physical values `(T, ny)`, the last of them held.
        spread: Each parameter is drawn within this fraction of its value, once an episode.
        start: The share of the plant's range of start states that is used. 0 starts at `x0`.
        noise: The sensor noise's standard deviation, as a fraction of each range.
        disturbance: The largest load step, as a fraction of the input's (or the load's) range.
        drift: The furthest that parameters move, as a fraction, over a tenth of the episode that
            begins in its middle third. In a plant without parameters, the input gain moves.
        delay: Further dead time, in samples.
        fault: The share of one actuator's effect that is lost, from a time in the middle third.
            Where a plant declares `faults`, one of those loses twice this share.
        mixed: Each stress has an even chance in an episode, at a random part of its size.
    """

    reference: Any = "steps"
    spread: float = 0.1
    start: float = 1.0
    noise: float = NOISE
    disturbance: float = 0.0
    drift: float = 0.0
    delay: int = 0
    fault: float = 0.0
    mixed: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.reference, str):
            require_known("reference", [self.reference], REFERENCES)
        else:
            table = floats("reference", self.reference)
            if table.ndim > 2 or not table.size or not np.isfinite(table).all():
                raise ValueError("A reference array must hold finite values, in shape (T, ny).")
            object.__setattr__(self, "reference", table.reshape(len(table), -1))
        for name in ("spread", "start", "drift", "fault"):
            number(name, getattr(self, name), 0, 1)
        for name in ("noise", "disturbance"):
            number(name, getattr(self, name))
        whole("A scenario's delay, in whole samples,", self.delay, 0, MAX_EXTRA_DELAY)
        if not isinstance(self.mixed, int | np.bool):
            raise refusal("mixed", "True or False", self.mixed)


SCENARIOS = {
    "nominal": Scenario(),
    "noise": Scenario(noise=0.02),
    "disturbance": Scenario(disturbance=0.15),
    "drift": Scenario(drift=0.4),
    "delay": Scenario(delay=2),
    "fault": Scenario(fault=0.5),
    "mixed": Scenario(noise=0.01, disturbance=0.075, drift=0.2, delay=1, fault=0.25, mixed=True),
}
