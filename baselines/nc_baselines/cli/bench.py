"""nc-envs bench, and nc-envs report"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
lazy from rich.console import Console
lazy from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from nc_baselines.bench.study import Study, parse_settings, read_studies, split
from nc_baselines.bench.study import suite as read_suite
lazy from nc_baselines.bench.results import Results
lazy from nc_baselines.bench.runner import run_study
lazy from nc_baselines.report.terminal import show

PLANT_HELP = "An id (nc/ and -v0 optional), file.py:name, a saved model, an .fmu or a .tsp file."
EnvOptions = Annotated[
    list[str] | None, Option("--set", help="An option of the env, such as preview=0. Repeatable.")
]
DEFAULT_AGENTS = {False: "pid,neuron-pid,ppo", True: "nearest,two-opt,kohonen"}


def bench(
    plants: Annotated[list[str] | None, Argument(help=PLANT_HELP)] = None,
    agents: Annotated[str | None, Option(help="As in pid,ppo:lr=1e-3,mine.py:policy.")] = None,
    steps: Annotated[
        str | None, Option(help="Each agent's budget, or several with commas. Default: 100000.")
    ] = None,
    seeds: Annotated[
        str | None, Option(help="Times that each agent learns, or seeds with commas. Default: 3.")
    ] = None,
    scenarios: Annotated[str | None, Option(help="Where to score. Default: nominal.")] = None,
    episodes: Annotated[int | None, Option(help="Held-out episodes. Default: 32.")] = None,
    train_on: Annotated[str | None, Option(help="Where to learn. Default: nominal.")] = None,
    tuned_pid_steps: Annotated[int | None, Option(help="The tuned PID's budget; 0: none.")] = None,
    trials: Annotated[int | None, Option(help="Settings that each agent may try first.")] = None,
    timeout: Annotated[float | None, Option(help="Seconds until an agent counts as hung.")] = None,
    options: EnvOptions = None,
    suite: Annotated[str | None, Option(help="A built-in study: demo, core or all.")] = None,
    study: Annotated[Path | None, Option(help="A study in a TOML file.")] = None,
    out: Annotated[Path, Option(help="The result folder. Its runs are reused.")] = Path("results"),
    workers: Annotated[int | None, Option(help="Processes. Default: one a core.")] = None,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler.")] = None,
) -> None:
    """Train agents on the same budget, and rank them on the same held-out episodes."""
    if [bool(plants), bool(suite), bool(study)].count(True) != 1:
        raise ValueError("Give plants, or --suite, or --study: exactly one of them.")
    if plants:
        tours = all(plant.lower().endswith(("tsp", "tsp-v0")) for plant in plants)
        studies = [Study(plants, DEFAULT_AGENTS[tours])]
    else:
        studies = read_studies(study) if study else read_suite(str(suite))
    flags: dict[str, Any] = {"agents": agents, "trials": trials, "timeout": timeout}
    flags |= {"steps": _numbers("steps", steps), "seeds": _numbers("seeds", seeds)}
    flags |= {"scenarios": scenarios, "episodes": episodes, "train_on": train_on}
    flags = {
        k: v for k, v in (flags | {"tuned_pid_steps": tuned_pid_steps}).items() if v is not None
    }
    changed = parse_settings(options or [])
    studies = [replace(one, options={**one.options, **changed}, **flags) for one in studies]

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task("Runs", total=None)

        def progress(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            if not console.is_terminal:
                console.print(f"{done} of {total} runs done")

        results = run_study(studies, out, workers, progress, scheduler)
    _summarise(results)


def _numbers(name: str, text: str | None) -> int | list[int] | None:
    if text is None:
        return None
    try:
        return [int(item) for item in split(text)] if "," in text else int(text)
    except ValueError:
        raise ValueError(f"--{name} takes whole numbers, not {text[:80]!r}.") from None


def report(
    folder: Annotated[Path, Argument(help="A result folder.")],
    publish: Annotated[
        Path | None, Option(help="Write only the small tables and figures, into this folder.")
    ] = None,
    pdf: Annotated[bool, Option("--pdf", help="Publish the figures as PDF, not SVG.")] = False,
) -> None:
    """Print a result folder's ranking, and write its report and episodes.csv again."""
    if pdf and not publish:
        raise ValueError("--pdf goes with --publish FOLDER.")
    results = Results(folder)
    if publish:
        results.publish(publish, pdf)
        print(f"Wrote the tables and figures to {publish}.")
        return
    results.write()
    _summarise(results)


def _summarise(results: Results) -> None:
    show(results)
    if results.errors:
        raise typer.Exit(1)
