"""nc-envs train, and nc-envs run"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from nc_baselines.bench.study import parse_agent, parse_settings
from nc_baselines.cli.bench import PLANT_HELP, EnvOptions
from nc_baselines.cli.output import require_writable, write_figure, write_frames
lazy import nc_agents
lazy from nc_baselines.bench.problem import resolve

PlantArgument = Annotated[str, Argument(help=PLANT_HELP)]
MAX_FRAMES = 200


def train(
    plant: PlantArgument,
    agent: Annotated[str, Option(help="As in pid, or ppo:lr=1e-3.")],
    out: Annotated[Path, Option(help="The file to save the agent in.")],
    steps: Annotated[int, Option(help="The budget of plant steps.")] = 100_000,
    seed: Annotated[int, Option(min=0)] = 0,
    scenario: str = "nominal",
    options: EnvOptions = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Train one agent on one plant, and save it."""
    require_writable(out)
    if out.exists() and not force:
        raise FileExistsError(f"{out} exists: choose another file, or replace it with --force.")
    name, settings = parse_agent(agent)
    env = _env(plant, scenario, options)
    learner = nc_agents.make(name, env, seed, **settings).learn(env, steps, progress=True)
    learner.save(out)
    print(f"Saved {name} to {out}, after {learner.steps_used:,} steps.")


def run(
    plant: PlantArgument,
    file: Annotated[Path, Argument(help="A saved agent.")],
    plot: Annotated[
        Path | None, Option(help="A .png picture or a .gif animation to write.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="Which episode.")] = 0,
    scenario: str = "nominal",
    options: EnvOptions = None,
    show: Annotated[bool, Option("--show", help="Watch it in a window.")] = False,
    frozen: Annotated[bool, Option("--frozen", help="Switch its adaptation off.")] = False,
) -> None:
    """Play one episode with a saved agent, and plot it with the agent's signals, or animate it."""
    if plot and (show or plot.suffix.lower() not in (".png", ".gif")):
        raise ValueError(f"--plot writes a .png or a .gif file, and not with --show: got {plot}.")
    if plot:
        require_writable(plot)
    with _env(plant, scenario, options, render_mode="human" if show else "rgb_array") as env:
        agent, tours = nc_agents.load(file, env), not hasattr(env.unwrapped, "plant")
        if frozen and not agent.adaptive:
            raise ValueError(f"--frozen stops adaptation, but this {agent.name} does not adapt.")
        frames = 0 if plot is None else MAX_FRAMES if plot.suffix.lower() == ".gif" else int(tours)
        episode = nc_agents.record(agent.frozen() if frozen else agent, env, seed, frames)
    failure = f", failed at step {len(episode.rewards)}" * episode.terminated
    print(
        f"Tour cost {episode.cost:.8g}." if tours else f"Cost {episode.cost:.4g} a step{failure}."
    )
    if plot:
        if frames:
            write_frames(plot, episode.frames)
        else:
            write_figure(plot, episode.plot())
        print(f"Wrote {plot}.")


def _env(plant: str, scenario: str, options: list[str] | None, **more: Any) -> Any:
    return resolve(plant, plant, parse_settings(options or [])).env(scenario, **more)
