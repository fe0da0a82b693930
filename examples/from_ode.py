"""A differential equation as a plant. Also try: nc-envs bench examples/from_ode.py:plant"""

import math

import nc_envs


def tank(x, u, p):
    return ((u[0] - p.outflow * math.sqrt(max(x[0], 0.0))) / p.area,)


plant = nc_envs.from_ode(
    tank,
    dt=0.5,
    x0=[1.0],
    params={"outflow": 0.3, "area": 2.0},
    inputs={"pump": (0.0, 1.0)},
    outputs={"level": (0.5, 3.0)},
    delay=1.3,
)

if __name__ == "__main__":
    level = plant.simulate([0.45] * 400)
    print(f"With the pump at 0.45, the level settles at {level[-1, 0]:.3f}.")
