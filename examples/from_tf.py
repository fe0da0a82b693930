"""A transfer function with dead time, and a PID for it from 5,000 steps."""

import nc_agents
import nc_envs
from nc_baselines import evaluate

plant = nc_envs.from_tf(
    [2.0], [5.0, 1.0], dt=0.5, delay=1.2, inputs={"valve": (-1, 1)}, outputs={"flow": (-1, 1)}
)
pid = nc_agents.make("pid", plant).learn(plant, steps=5_000)
costs = [episode["cost"] for episode in evaluate(pid, plant)]
print(f"kp = {pid.gains['kp'][0]:.2f}, mean cost {sum(costs) / len(costs):.4f}")
