"""The PID law, as a control engineer would build it. Signals are scaled, time is in samples.

With r_p, r_i and r_f the reference a tuned number of steps ahead,

    u = bias + kp (b r_p − y) + ki Σ(r_i − y) + kd F[c Δr_p − Δy] + (kf + kp (1 − b)) r_f

F is a first-order filter. The feed-forward gives back what the set-point weight b takes away, so
that b shapes the transient and kf alone sets the static gain. The integral takes errors up to
`band`, stops while it would deepen a saturation, and is unwound by back-calculation. Where the
plant declares an inner sensor, u is instead the set point of an inner PD loop on that sensor.
"""

import numpy as np

from nc_envs.arrays import Record
from nc_envs.compiled import clip, inlined
from nc_envs.tracking.observation import wrap

WIRING = {"output": 0, "input": 0, "inner": -1}
GAINS = {  # with their neutral values
    **{"kp": 0.0, "ki": 0.0, "kd": 0.0, "kf": 0.0, "b": 1.0, "c": 0.0, "filter": 0.2, "bias": 0.0},
    **{"lead": 0.0, "integral_lead": 0.0, "forward_lead": 0.0, "band": 2.0, "unwind": 0.0},
    **{"inner_kp": 0.0, "inner_kd": 0.0, "inner_rest": 0.0, "limit": 1.0, "turn": 0.0, "unit": 1.0},
}
STATE = dict.fromkeys(("started", "integral", "slope", "y", "r", "sensed", "pushed"), 0.0)
INCREMENTS = {"x": np.zeros(3), "last_error": 0.0, "last_slope": 0.0}  # what `increments` adds
Terms = tuple[float, float, float, float]


@inlined
def ahead(seen: Record, output: int, lead: float) -> float:
    """The reference `lead` steps from now, which may fall between two samples."""
    last = len(seen.reference) - 1
    early = min(int(lead), last)
    near, far = seen.reference[early, output], seen.reference[min(early + 1, last), output]
    return near + (lead - early) * (far - near)


@inlined
def errors(seen: Record, gains: Record, state: Record) -> Terms:
    """What kp, ki and kd act on in this step, and the feed-forward term."""
    y, r = seen.outputs[0, gains.output], ahead(seen, gains.output, gains.lead)
    forward = ahead(seen, gains.output, gains.forward_lead)
    if not state.started:
        state.y, state.r = y, y
    change = gains.c * wrap(r - state.r, gains.turn) - wrap(y - state.y, gains.turn)
    state.slope += (1 - gains.filter) * (change - state.slope)
    state.y, state.r = y, r
    summed = clip(ahead(seen, gains.output, gains.integral_lead) - y, -gains.band, gains.band)
    error = gains.b * r + (1 - gains.b) * forward - y
    return error, summed, state.slope, gains.bias + gains.kf * forward


@inlined
def integrate(state: Record, growth: float) -> float:
    state.integral += growth if growth * state.pushed <= 0 else 0.0
    return state.integral


@inlined
def terms(seen: Record, gains: Record, state: Record) -> Terms:
    """The proportional, integral, derivative and feed-forward terms."""
    error, summed, slope, forward = errors(seen, gains, state)
    return gains.kp * error, integrate(state, gains.ki * summed), gains.kd * slope, forward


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
        command, state.sensed = clip(command, -1.0, 1.0), sensed
    state.started = True
    return command


@inlined
def finish(seen: Record, gains: Record, state: Record, wanted: float) -> float:
    return drive(seen, gains, state, saturate(gains, state, wanted, gains.limit))


@inlined
def pid_law(seen: Record, gains: Record, state: Record) -> float:
    proportional, integral, derivative, forward = terms(seen, gains, state)
    return finish(seen, gains, state, proportional + integral + derivative + forward)


@inlined
def increments(seen: Record, gains: Record, state: Record) -> float:
    """Set `state.x` to (Δe, e, Δ²e), and return the feed-forward term."""
    error, summed, slope, forward = errors(seen, gains, state)
    state.x[0], state.x[1], state.x[2] = error - state.last_error, summed, slope - state.last_slope
    state.last_error, state.last_slope = error, slope
    return forward


@inlined
def incremental(state: Record) -> float:
    """The incremental form, Δu = `state.pid` · x, in which gains can change without a bump."""
    state.integral += state.pid[0] * state.x[0] + state.pid[2] * state.x[2]
    return integrate(state, state.pid[1] * state.x[1])
