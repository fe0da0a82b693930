"""Inverse control: a network gives the input that takes the plant from its state to the one wanted.

    u(k) = N(x(k), y wanted at k + span)

The network learns from inputs that are held for `span` samples on the twin. A span above 1 is what
lets it serve plants whose exact inverse is unstable or too violent, and `learn` chooses it. In the
loop it goes on by the delta rule, from what it gave `span` samples ago and what came of that.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_agents.control.adaptation import Guards
from nc_agents.control.model_based import actor
from nc_agents.control.model_based.actor import correct, decide, emit, show
from nc_agents.control.model_based.base import ModelBased
from nc_agents.control.model_based.identifier import follow, foresee
from nc_agents.control.model_based.jacobian import MAX_SPAN
from nc_agents.control.pid.design import Design
from nc_agents.control.pid.law import ahead
from nc_agents.control.regulator import tuned
from nc_agents.control.twin.model import INPUTS_KEPT, Shape, held_responses
from nc_agents.networks import marquardt
from nc_agents.settings import within
from nc_envs.arrays import Array, Record
from nc_envs.compiled import clip, compiled, inlined
from nc_envs.tracking.observation import wrap

SPANS = (1, 2, 3, 5, 8, 12, MAX_SPAN)
EXAMPLES = 2_500
NEAR = 1.3  # examples that end further out than this are of outputs that nobody will want


@dataclass(frozen=True)
class Aiming:
    """
    Attributes:
        span: The samples within which the wanted output is to be reached. By default it is chosen.
        hidden: The network's hidden units.
        lead: How far ahead the reference is read, as a share of the span.
        stride: The furthest move that is asked for, as a share of what the network was taught.
        blend: The share of the way to the network's answer that the input goes in a sample.
    """

    span: int | None = within(None, 1, MAX_SPAN)
    hidden: int = within(10, 1, 64, search=(6, 24))
    lead: float | None = tuned(0.9, 0, 2)
    stride: float | None = tuned(1.0, 0.1, 4)
    blend: float | None = tuned(0.95, 0.15, 1.2)


@inlined
def target(seen: Record, gains: Record, state: Record, output: int) -> float:
    return ahead(seen, output, len(state.queue) - 1 + max(gains.lead * gains.span, 1.0))


@inlined
def aim(model: Record, gains: Record, state: Record, output: int, wanted: float) -> None:
    """Ask for `wanted`, or for as much of the way there as the network knows how to go."""
    most, now = gains.stride * gains.taught[output], state.ahead[output]
    state.wanted[0, output] = now + clip(wrap(wanted - now, model.turns[output]), -most, most)


@inlined
def inverse_law(seen: Record, model: Record, gains: Record, state: Record, action: Array) -> None:
    follow(seen, model, gains, state)
    span, now = int(gains.span), state.clock % (MAX_SPAN + 1)
    for i in range(len(state.x)):
        state.past[now, i] = state.x[i]
    if gains.rate and state.clock >= span:
        _learn_from_outcome(model, gains, state, span)
    state.clock += 1
    foresee(model, state, state.x)
    for o in range(state.wanted.shape[1]):
        aim(model, gains, state, o, target(seen, gains, state, o))
    decide(model, state, state.ahead)
    emit(state, action, gains.blend)


@inlined
def _learn_from_outcome(model: Record, gains: Record, state: Record, span: int) -> None:
    """The right answer, for the state `span` samples ago and today's output, is the mean input."""
    for o in range(state.wanted.shape[1]):
        state.wanted[0, o] = state.x[o]
    decide(model, state, state.past[(state.clock - span) % (MAX_SPAN + 1)])
    for j in range(len(state.u)):
        newest, total = len(state.x) - INPUTS_KEPT * len(state.u) + j, 0.0
        for age in range(span):
            total += state.past[(state.clock - age) % (MAX_SPAN + 1), newest]
        state.correction[j] = total / span - state.u[j]
    correct(gains, state)


class Inverted(ModelBased):
    """A controller whose network is taught to be the twin's inverse."""

    def _memory(self) -> dict[str, Any]:
        return super()._memory() | actor.memory(self.layout, 1, [self.settings.hidden])

    def _initial(self) -> dict[str, Any]:
        return {"span": 1.0, "taught": np.ones(len(self.layout.output_names))} | super()._initial()

    def _teach(self, gains: Array, design: Design) -> None:
        """Try ever longer spans, until they get worse."""
        best, least = gains.copy(), np.inf
        with design.free(len(SPANS) * 16 * design.horizon) as free:
            seeds = free.seeds(min(16, free.left // len(SPANS) // design.horizon))
            for span in [self.settings.span] if self.settings.span else SPANS:
                self._invert(gains, design, span, 12)
                law = design.on(free, self.law)
                cost = free.rollout(law, gains[None], seeds, design.horizon).mean()
                if cost < least:
                    best, least = gains.copy(), cost
                elif cost > 1.1 * least and span > 2 * best["span"][0]:
                    break
        gains[:] = best
        self._invert(gains, design, int(best["span"][0]), 40)

    def _invert(self, gains: Array, design: Design, span: int, iterations: int) -> None:
        twin, shape, outputs = design.twin, Shape.of(self.layout), len(self.layout.output_names)
        x = self.rng.choice(twin.states, min(EXAMPLES, design.budget))
        last, usual = (a[..., -INPUTS_KEPT * shape.inputs :] for a in (x, twin.model["spread"]))
        moves = self.rng.normal(size=(len(x), shape.inputs)) * self.rng.random((len(x), 1)) * 2.5
        u = np.clip(last[:, : shape.inputs] + moves * usual[:, : shape.inputs], -1, 1)
        y = held_responses(twin.model, x, u, span)[-1, :, :outputs]
        furthest = np.abs(y * np.logical_not(self.layout.wrapped)).max(axis=1)
        sane = furthest <= max(NEAR, np.quantile(furthest, 0.3))
        net = actor.memory(self.layout, 1, [self.settings.hidden])["net"]
        inputs = np.empty((len(x), net.sizes[0]))
        _show_all(twin.model, x, y[:, None].copy(), inputs)
        marquardt.train(net, inputs[sane], u[sane], iterations=iterations)
        gains["span"], gains["net"] = span, net.weights
        gains["taught"] = np.quantile(np.abs(y - x[:, :outputs])[sane], 0.98, axis=0)

    def _fill(self, gains: Array, arrays: Mapping[str, Array]) -> None:
        super()._fill(gains, arrays)
        if gains["span"][0] not in range(1, MAX_SPAN + 1):
            raise IndexError("the span is out of range")


@compiled
def _show_all(model: Array, x: Array, wanted: Array, inputs: Array) -> None:
    for i in range(len(x)):
        show(model[0], x[i], wanted[i], wanted[i], inputs[i])


class Inverse(Inverted):
    """A network that has learned the plant's inverse, and goes on learning it in the loop."""

    @dataclass(frozen=True)
    class Settings(Guards, Aiming):
        dead_zone: float = within(0.001, 0, 10, search=(0.0003, 0.03))
        rate: float | None = tuned(0.2, 0.003, 2)

    step, rates, traced = inverse_law, ("rate",), ("correction",)

    def _memory(self) -> dict[str, Any]:
        past = np.zeros((MAX_SPAN + 1, Shape.of(self.layout).states))
        return super()._memory() | {"past": past, "clock": 0}
