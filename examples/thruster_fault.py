"""`self-tuning` holds an underwater vehicle's attitude through a current and a dead thruster."""

import numpy as np

import nc_agents
import nc_envs

stresses = {"disturbance": 0.15, "fault": 0.5}  # currents of up to 0.45 m/s, and any one thruster
training = nc_envs.make("UnderwaterAttitude", **stresses)
agent = nc_agents.make("self-tuning", training).learn(training, 30_000)

attitude = [[0.3, -0.3, 1.0]]  # roll, pitch and yaw, in radians
rough = nc_envs.make("UnderwaterAttitude", reference=attitude, **stresses)
for name, one in (("adapting", agent), ("frozen", agent.frozen())):
    episode = nc_agents.record(one, rough, seed=3)
    error = np.degrees(np.abs(episode.trace["output"][50:] - attitude))
    print(f"{name}: {error.mean():.2f}° off on average, and at most {error.max():.1f}°")
    episode.plot().savefig(f"thruster-fault-{name}.png")
