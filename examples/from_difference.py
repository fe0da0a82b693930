"""A difference equation as a Gymnasium environment, under a scenario of your own."""

import gymnasium as gym

import nc_envs


def stock(x, u, p):
    return (x[0] + p.growth * x[0] * (1 - x[0]) - u[0] * x[0],)


plant = nc_envs.from_difference(
    stock,
    x0=[0.5],
    params={"growth": 0.4},
    inputs={"harvest": (0.0, 0.6)},
    outputs={"fish": (0.3, 0.8)},
    safety={"fish": (0.05, 2.0)},
)
nc_envs.register("my/Fishery-v0", plant)

env = gym.make("my/Fishery-v0", scenario=nc_envs.Scenario(reference="ramps", noise=0.01, drift=0.2))
env.reset(seed=0)
steps, failed = 0, False
while not failed:
    _, _, failed, _, info = env.step([1.0])
    steps += 1
print(f"At full harvest, the stock is down to {info['output'][0]:.3f} after {steps} steps.")
