"""nc-envs train, and nc-envs run"""

from io import BytesIO
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from nc_baselines.bench.study import parse_agent, parse_settings
from nc_baselines.cli.bench import PLANT_HELP, EnvOptions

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
    import nc_agents

    if out.is_dir() or (out.exists() and not force):
        raise FileExistsError(f"{out} exists: choose another file, or replace it with --force.")
    out.parent.mkdir(parents=True, exist_ok=True)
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
) -> None:
    """Play one episode with a saved agent, and plot or animate it."""
    import nc_agents

    if plot and (show or plot.suffix.lower() not in (".png", ".gif")):
        raise ValueError(f"--plot writes a .png or a .gif file, and not with --show: got {plot}.")
    mode = "human" if show else plot and "rgb_array"
    with _env(plant, scenario, options, render_mode=mode) as env:
        agent = nc_agents.load(file, env)
        animated = plot is not None and plot.suffix.lower() == ".gif"
        every = -(-env.unwrapped.horizon // MAX_FRAMES)
        obs, _ = env.reset(seed=seed)
        frames, rewards, terminated, truncated = [], [], False, False
        while not (terminated or truncated):
            obs, reward, terminated, truncated, _ = env.step(agent.act(obs))
            rewards.append(reward)
            if plot and (terminated or truncated or (animated and len(rewards) % every == 0)):
                frames.append(env.render())
        if hasattr(env.unwrapped, "plant"):
            failure = f", failed at step {len(rewards)}" if terminated else ""
            print(f"Cost {-sum(rewards) / env.unwrapped.horizon:.4g} a step{failure}.")
        else:
            print(f"Tour cost {-sum(rewards):.8g}.")
    if plot:
        _write_picture(plot, frames)
        print(f"Wrote {plot}.")


def _env(plant: str, scenario: str, options: list[str] | None, **more: Any) -> Any:
    from nc_baselines.bench.problem import resolve

    return resolve(plant, plant, parse_settings(options or [])).env(scenario, **more)


def _write_picture(path: Path, frames: list[Any]) -> None:
    from PIL import Image

    from nc_envs.files import write_whole

    last, stream = Image.fromarray(frames[-1]), BytesIO()
    if path.suffix.lower() == ".png":
        last.save(stream, "PNG")
    else:
        palette = last.quantize(64)
        images = [
            Image.fromarray(f).quantize(palette=palette, dither=Image.Dither.NONE) for f in frames
        ]
        images[0].save(stream, "GIF", save_all=True, append_images=images[1:], duration=50, loop=0)
    write_whole(path, stream.getvalue())
