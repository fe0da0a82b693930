"""A control law of your own, as one plain function. It is compiled and tuned like ours."""

import math

import nc_agents


def twisting(seen, gains, state):
    """Levant's super-twisting controller, with a feed-forward of the coming reference."""
    error, sign = seen.error[0, gains.output], math.copysign(1.0, gains.unit)
    push = sign * math.tanh(error / gains.softness)
    state.total = min(max(state.total + gains.beta * push, -1.0), 1.0)
    forward = gains.kf * seen.reference[1, gains.output]
    return forward + gains.alpha * math.sqrt(abs(error)) * push + state.total


tuned = {"alpha": (0.1, 0.01, 10), "beta": (0.01, 0.001, 1), "softness": (0.1, 0.01, 3)}
nc_agents.register("twisting", nc_agents.from_law(twisting, tuned, state={"total": 0.0}))

if __name__ == "__main__":
    for name in ("twisting", "pid"):
        agent = nc_agents.make(name, "SISO").learn("SISO", 3_000)
        print(name, f"{nc_agents.record(agent, 'SISO', seed=1).cost:.4f}")
