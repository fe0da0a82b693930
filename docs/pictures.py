"""Draw the pictures of the README and of plants.md: python docs/pictures.py"""

from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import nc_agents
import nc_envs
from nc_baselines.bench.scoring import score
from nc_envs.plants import PLANTS
from nc_envs.tracking.render import Response

FOLDER = Path(__file__).parent / "img"


def draw_plant(name: str) -> None:
    env = nc_envs.make(name, render_mode="rgb_array")
    agent, obs = nc_agents.make("pid", env).learn(env, 300_000), env.reset(seed=1)[0]
    for _ in range(200):
        obs = env.step(agent.act(obs))[0]
    Image.fromarray(env.render()).quantize(32).save(FOLDER / f"plant-{name}.png", optimize=True)


def draw_comparison() -> None:
    figure, env = Figure(figsize=(10, 3), layout="constrained"), nc_envs.make("SISO")
    responses = []
    for panel, name in zip(figure.subfigures(1, 3), ("pid", "ppo", "self-tuning"), strict=True):
        scores = score(nc_agents.make(name, env).learn(env, 100_000), env, range(1, 33))
        cost = scores.columns["cost"].mean()
        responses.append(Response(panel, ["output y"], ["input u"], env.dt))
        responses[-1].show(scores.trace)
        panel.suptitle(f"{name}: cost {cost:.4f}", fontsize=10)
    for cell, axes in responses[0].axes.items():
        for response in responses[1:]:
            response.axes[cell].sharey(axes)
        axes.autoscale_view()
    figure.savefig(FOLDER / "siso.png", dpi=100)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    draw_comparison()
    for name in PLANTS:
        draw_plant(name)
