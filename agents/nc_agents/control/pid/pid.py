"""The PID controller, as a control engineer would build it. Signals are scaled, time is in samples.

With r_p, r_i and r_f the reference a tuned number of steps ahead,

    u = bias + kp (b r_p − y) + ki Σ(r_i − y) + kd F[c Δr_p − Δy] + (kf + kp (1 − b)) r_f

F is a first-order filter. The feed-forward gives back what the set-point weight b takes away, so
that b shapes the transient and kf alone sets the static gain. The integral takes errors up to
`band`, stops while it would deepen a saturation, and is unwound by back-calculation. Where the
plant declares an inner sensor, u is instead the set point of an inner PD loop on that sensor.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nc_agents.agent import Agent, UnsuitableError
from nc_agents.control.law import Law, Step
from nc_agents.control.pid.pairing import Loop, first_guess, pairings
from nc_agents.control.pid.surrogate import fit_surrogate, step_responses
from nc_agents.excitation import collect
from nc_agents.experience import Experience
from nc_agents.interface import Interface
from nc_agents.tuning import Knob, between, factor_between, scaled, search, tune
from nc_envs.arrays import Array, Record
from nc_envs.compiled import clip, inlined
from nc_envs.tracking.env import TrackingEnv
from nc_envs.tracking.layout import Layout
from nc_envs.tracking.observation import wrap

WIRING = {"output": 0, "input": 0, "inner": -1}
GAINS = {  # with their neutral values
    **{"kp": 0.0, "ki": 0.0, "kd": 0.0, "kf": 0.0, "b": 1.0, "c": 0.0, "filter": 0.2, "bias": 0.0},
    **{"lead": 0.0, "integral_lead": 0.0, "forward_lead": 0.0, "band": 2.0, "unwind": 0.0},
    **{"inner_kp": 0.0, "inner_kd": 0.0, "inner_rest": 0.0, "limit": 1.0, "turn": 0.0, "unit": 1.0},
}
STATE = [(name, "f8") for name in ("started", "integral", "slope", "y", "r", "sensed", "pushed")]
MIN_STEPS = 100


@inlined
def ahead(seen: Record, output: int, lead: float) -> float:
    """The reference `lead` steps from now, which may fall between two samples."""
    last = len(seen.reference) - 1
    early = min(int(lead), last)
    near, far = seen.reference[early, output], seen.reference[min(early + 1, last), output]
    return near + (lead - early) * (far - near)


@inlined
def terms(seen: Record, gains: Record, state: Record) -> tuple[float, float, float, float]:
    """The proportional, integral, derivative and feed-forward terms."""
    y, r = seen.outputs[0, gains.output], ahead(seen, gains.output, gains.lead)
    forward = ahead(seen, gains.output, gains.forward_lead)
    if not state.started:
        state.y, state.r = y, y
    change = gains.c * wrap(r - state.r, gains.turn) - wrap(y - state.y, gains.turn)
    state.slope += (1 - gains.filter) * (change - state.slope)
    state.y, state.r = y, r
    error = ahead(seen, gains.output, gains.integral_lead) - y
    growth = gains.ki * clip(error, -gains.band, gains.band)
    state.integral += growth if growth * state.pushed <= 0 else 0.0
    proportional = gains.kp * (gains.b * r + (1 - gains.b) * forward - y)
    return proportional, state.integral, gains.kd * state.slope, gains.bias + gains.kf * forward


@inlined
def saturate(gains: Record, state: Record, wanted: float, limit: float) -> float:
    given = clip(wanted, -limit, limit)
    state.pushed = wanted - given
    state.integral -= gains.unwind * state.pushed if gains.ki else 0.0
    return given


@inlined
def drive(seen: Record, gains: Record, state: Record, command: float) -> float:
    """The action: the command itself, or what the inner loop makes of it."""
    if gains.inner >= 0:
        sensed = seen.sensors[0, gains.inner]
        slope = sensed - state.sensed if state.started else 0.0
        command = gains.inner_rest + gains.inner_kp * (command - sensed) - gains.inner_kd * slope
        state.sensed = sensed
    state.started = True
    return clip(command, -1.0, 1.0)


@inlined
def pid_law(seen: Record, gains: Record, state: Record) -> float:
    proportional, integral, derivative, forward = terms(seen, gains, state)
    command = saturate(gains, state, proportional + integral + derivative + forward, gains.limit)
    return drive(seen, gains, state, command)


class PID(Agent):
    """PID with preview and feed-forward, one loop an output, tuned by CMA-ES.

    `learn` tests the plant open loop, and finds the pairing, the signs and first gains on a linear
    model of that test. The rest of the budget goes to a search on the plant itself.
    `gains` then holds a record for each loop.
    """

    @dataclass(frozen=True)
    class Settings:
        """A gain that is given, in scaled units, is not tuned: `kd=0` makes a PI controller.

        With `kp` given, the agent also acts before `learn`, with input i driving output i.
        """

        kp: float | None = None
        ki: float | None = None
        kd: float | None = None

    step: ClassVar[Step] = pid_law
    neutral: ClassVar[dict[str, float]] = GAINS
    state: ClassVar[list[Any]] = STATE

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        if not isinstance(interface.layout, Layout):
            raise UnsuitableError("A PID needs a tracking env, with its observation unchanged.")
        self.layout: Layout = interface.layout
        self.law = Law(type(self).step, np.dtype(self.state), self.layout)
        given = {name: getattr(settings, name) for name in ("kp", "ki", "kd")}
        self._given = {name: value for name, value in given.items() if value is not None}
        self._tuned = False
        self.gains: Array | None = None
        if "kp" in self._given:
            loops = min(len(self.layout.output_names), len(self.layout.input_names))
            self.gains = self._wired([Loop(i, i, 1.0) for i in range(loops)])

    def _learn(self, experience: Experience) -> None:
        if not self._tuned and experience.left < MIN_STEPS:
            raise ValueError(f"Tuning a PID needs at least {MIN_STEPS} steps.")
        starts: list[Any] = [self.gains] if self._tuned else self._from_model(experience)
        self.gains, self._tuned = tune(experience, self.law, starts, self._knobs), True

    def _from_model(self, experience: Experience) -> list[Array]:
        """For each sensible pairing, the gains that suit a linear model, and gentler ones."""
        channels = len(self.layout.input_names)
        test = min(max(experience.left // 20, 2_000, 500 * channels), 5_000, experience.left * 0.6)
        runs = collect(experience, int(test))
        if not runs:
            raise ValueError("Every episode failed at its first step, so nothing can be tuned.")
        model = fit_surrogate(runs, self.layout, experience.horizon or 200)
        responses = step_responses(model, 60)
        env = TrackingEnv(model, spread=0.25, noise=0.003, preview=self.layout.preview)
        law, found = Law(self.law.step, self.law.state, env.task.layout), []
        for loops in pairings(responses[:, : len(self.layout.output_names)]):
            start = self._guessed(loops, responses)
            budget = 300_000 * len(loops) * max(model.horizon // 200, 1)
            with Experience(env, budget, self.rng) as free:
                tuned = search(free, law, _unwrapped(start), self._knobs(start), budget, 0.5)
            tuned["turn"] = start["turn"]
            found += [tuned, _softened(tuned, 0.5, self._given), start]
        return found

    def _wired(self, loops: Any) -> Array:
        fields = [(name, "i8") for name in WIRING] + [(name, "f8") for name in self.neutral]
        gains = np.zeros(len(loops), fields)
        for name, value in {**WIRING, **self.neutral, **self._fixed()}.items():
            gains[name] = value
        gains["output"], gains["input"], _ = np.transpose(loops)
        gains["turn"] = self.layout.turns[gains["output"]]
        gains["bias"] = np.take(self.layout.rest, gains["input"])
        return gains

    def _fixed(self) -> dict[str, float]:
        """The fields that come from the settings."""
        return self._given

    def _guessed(self, loops: Any, responses: Array) -> Array:
        gains = self._wired(loops)
        for gain, (output, drive, sign) in zip(gains, loops, strict=True):
            size, steps = first_guess(responses[:, output, drive])
            if (inner := self.layout.inner[output]) >= 0:
                sensed = responses[:, len(self.layout.output_names) + inner, drive]
                inner_sign = 1.0 if sensed[:4].sum() > 0 else -1.0
                inner_kp = 2 * first_guess(sensed)[0] * inner_sign
                gain["inner"], gain["inner_rest"], gain["bias"] = inner, gain["bias"], 0.0
                gain["inner_kp"], gain["inner_kd"] = inner_kp, 0.5 * inner_kp
                sign, size = sign * inner_sign, 2 * size / abs(inner_kp)
            gain["unit"] = kp = sign * size
            guess = {"kp": kp, "ki": kp / (4 * steps), "kd": kp * (steps - 1) / 2}
            for name, value in (guess | self._given).items():
                gain[name] = value
            gain["lead"] = gain["forward_lead"] = min(steps, 0.7 * self.layout.preview)
            gain["integral_lead"], gain["band"], gain["b"] = 0.1 * gain["lead"], 0.5, 0.8
            gain["c"], gain["unwind"] = 0.1, 0.02
        return gains

    def _knobs(self, gains: Array) -> list[Knob]:
        knobs = []
        for loop, gain in enumerate(gains):
            unit, leads = abs(gain["unit"]), ("lead", "integral_lead", "forward_lead")
            moves = {"kp": scaled(0.3 * unit), "ki": scaled(0.01 * unit), "kd": scaled(0.3 * unit)}
            moves |= {"b": between(-0.5, 2, 0.5), "c": between(0, 1.5), "filter": between(0, 0.95)}
            moves |= {"band": factor_between(0.02, 4), "unwind": between(0, 1, 0.5)}
            moves |= {"bias": between(-1, 1, 0.1)}
            if not gain["turn"]:  # a feed-forward of an angle would jump where it wraps
                moves |= {"kf": scaled(0.3 * min(unit, 1.0))}
            if self.layout.preview:
                moves |= dict.fromkeys(leads, between(0, self.layout.preview, 0.6))
            if gain["inner"] >= 0:
                moves |= {"inner_kp": scaled(0.05), "inner_kd": scaled(0.3)}
                moves |= {"limit": factor_between(0.3, 3)}
            knobs += [Knob(name, loop, m) for name, m in moves.items() if name not in self._given]
        return knobs

    def _reset(self, n: int) -> None:
        if self.gains is None:
            raise RuntimeError(f"{self.name} must learn first, or be given kp.")
        self._control = self.law.controller(np.tile(self.gains, (n, 1)))

    def _act(self, obs: Array) -> Array:
        return self._control(obs)

    def _arrays(self) -> dict[str, Array]:
        gains: Any = self.gains
        return {name: gains[name] for name in gains.dtype.names} if self._tuned else {}

    def _restore(self, arrays: Mapping[str, Array]) -> None:
        if not arrays:
            return
        limits = {"output": self.layout.output_names, "input": self.layout.input_names}
        for name, channels in (limits | {"inner": self.layout.sensor_names}).items():
            if not np.isin(arrays[name], range(WIRING[name], len(channels))).all():
                raise IndexError(f"a loop's {name} does not exist")
        if not all(np.all(arrays[name] >= 0) for name in GAINS if name.endswith("lead")):
            raise IndexError("a lead is negative")
        gains = self._wired([Loop(0, 0, 1.0)] * len(arrays["output"]))
        for name in gains.dtype.names or ():
            gains[name] = arrays[name]
        self.gains, self._tuned = gains, True


def _unwrapped(gains: Array) -> Array:
    result = gains.copy()
    result["turn"] = 0.0
    return result


def _softened(gains: Array, factor: float, given: Mapping[str, float]) -> Array:
    result = gains.copy()
    for name in {"kp", "ki", "kd"} - given.keys():
        result[name] *= factor
    return result
