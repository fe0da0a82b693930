"""Three networks and a proven optimum on the same 30 cities, and a Hopfield network at work."""

import gymnasium as gym

import nc_agents
from nc_baselines.report.tours import plot_trace, tour_gallery

env = gym.make("nc_envs:nc/TSP-v0", cities=30)
obs, _ = env.reset(seed=1)
(instance,) = env.unwrapped.instances

agents = {name: nc_agents.make(name, env) for name in ("exact", "hopfield", "kohonen", "attention")}
tours = {name: agent.solve(instance) for name, agent in agents.items()}
optimum = instance.length(tours["exact"])
for name, tour in tours.items():
    print(f"{name:10} {instance.length(tour):.3f}  {instance.length(tour) / optimum - 1:.2%}")

# A solver also plays its tour through the env, like any other agent.
terminated = False
while not terminated:
    obs, reward, terminated, truncated, info = env.step(agents["kohonen"].act(obs))
print(f"kohonen, through the env: {info['length']:.3f}")

tour_gallery(instance, list(tours.items())).savefig("tours.png")
plot_trace(instance, agents["hopfield"].trace(instance)).savefig("hopfield.png")
