"""Examples 2 to 5 of Narendra and Parthasarathy, IEEE Trans. Neural Networks 1(1), 1990.

All are dimensionless. `a` scales the nonlinear term and `b` the input; the paper has both at 1.
"""

from nc_envs.arrays import Array, Record
from nc_envs.plant import Plant
from nc_envs.sources.difference import from_difference

PARAMS = {"a": 1.0, "b": 1.0}


def _siso(x: Array, u: Array, p: Record) -> tuple[float, ...]:
    y = x[0]
    return (p.a * y / (1 + y**2) + p.b * u[0] ** 3,)


def siso() -> Plant:
    """y(k+1) = y/(1 + y²) + u³, whose gain vanishes at u = 0."""
    return from_difference(
        _siso, x0=[0], params=PARAMS, inputs={"u": (-2, 2)}, outputs={"y": (-2, 2)}
    )


def _second_order(x: Array, u: Array, p: Record) -> tuple[float, ...]:
    y, y1 = x[0], x[1]
    return p.a * y * y1 * (y + 2.5) / (1 + y**2 + y1**2) + p.b * u[0], y


def second_order() -> Plant:
    """A second-order map with three equilibria at zero input."""
    return from_difference(
        _second_order, x0=[0, 0], params=PARAMS, inputs={"u": (-2, 2)}, outputs={"y": (-1, 3)}
    )


def _third_order(x: Array, u: Array, p: Record) -> tuple[float, ...]:
    y, y1, y2, u1 = x[0], x[1], x[2], x[3]
    return (p.a * y * y1 * y2 * u1 * (y2 - 1) + p.b * u[0]) / (1 + y1**2 + y2**2), y, y1, u[0]


def third_order() -> Plant:
    """A third-order map that is nonlinear in its past input, and diverges below u = -1."""
    return from_difference(
        _third_order,
        x0=[0, 0, 0, 0],
        params=PARAMS,
        inputs={"u": (-1, 1)},
        outputs={"y": (-0.7, 0.45)},  # what |u| ≤ 1 can hold with the parameters 10% low
    )


def _mimo(x: Array, u: Array, p: Record) -> tuple[float, ...]:
    y1, y2 = x[0], x[1]
    return p.a * y1 / (1 + y2**2) + p.b * u[0], p.a * y1 * y2 / (1 + y2**2) + p.b * u[1]


def mimo() -> Plant:
    """Two coupled nonlinear outputs with two inputs."""
    return from_difference(
        _mimo,
        x0=[0, 0],
        params=PARAMS,
        inputs={"u1": (-2, 2), "u2": (-2, 2)},
        outputs={"y1": (-1, 1), "y2": (-1, 1)},
    )
