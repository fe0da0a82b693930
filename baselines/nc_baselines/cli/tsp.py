"""nc-envs tsp"""

import json
import sys
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
lazy from rich.console import Console
lazy from rich.table import Column, Table
lazy from rich.text import Text

from nc_baselines.bench.study import split
from nc_baselines.cli.output import require_writable, write_figure
lazy import nc_agents
lazy from nc_agents.tsp.coordinates import read_any
lazy from nc_baselines.bench.study import parse_agent
lazy from nc_baselines.bench.tours import compare
lazy from nc_baselines.report.tours import animate_trace, tour_gallery
lazy from nc_envs.tsp import write_tour
lazy from nc_envs.tsp.env import TSPEnv

DEFAULT_AGENTS = "nearest,two-opt,hopfield,boltzmann,kohonen,attention"


def tsp(
    file: Annotated[Path, Argument(help="A TSPLIB file, or a CSV file of coordinates.")],
    agents: Annotated[str, Option(help="As in kohonen,hopfield:form=1985.")] = DEFAULT_AGENTS,
    out: Annotated[Path, Option(help="The folder for the best tour and the picture.")] = Path(),
    columns: Annotated[str | None, Option(help="The CSV file's two columns, as in x,y.")] = None,
    decimal: Annotated[str | None, Option(help="Its decimal mark, if that is unclear.")] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    steps: Annotated[int, Option(min=0, help="The budget of agents that must learn.")] = 100_000,
    prove: Annotated[bool, Option(help="Look for the proven optimum, up to 150 cities.")] = True,
    animate: Annotated[bool, Option("--animate", help="Show how hopfield settles.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of a table.")] = False,
) -> None:
    """Compare agents on one travelling salesman problem, draw their tours and save the best."""
    instance = read_any(file, split(columns) if columns else None, decimal)
    if animate and not any(text.split(":")[0] == "hopfield" for text in split(agents)):
        raise ValueError("--animate shows the agent hopfield, which is not among --agents.")
    require_writable(out / f"{instance.name}.tour")
    rows = compare(instance, split(agents), seed, steps, prove)
    if as_json:
        print(json.dumps(rows))
    else:
        _print_table(instance, rows)
    notes = sys.stderr if as_json else sys.stdout
    for row in rows:
        if row["refused"]:
            print(f"Left out: {row['refused']}", file=notes)
    written = _write(instance, [row for row in rows if not row["refused"]], out, animate, seed)
    print(f"Wrote {', '.join(map(str, written))}.", file=notes)


def _print_table(instance: Any, rows: Sequence[dict[str, Any]]) -> None:
    ran = sorted(
        (row for row in rows if not row["refused"]),
        key=lambda row: (not row["valid"], row["length"], row["seconds"]),
    )
    numbers = ("Length", f"Gap to the {ran[0]['gap_to']}", "Time")
    table = Table(Column("Agent", overflow="fold"), *(Column(h, justify="right") for h in numbers))
    for row in ran:
        name = row["agent"] + " (pretrained)" * row["pretrained"]
        table.add_row(Text(name), *_length_and_gap(row), f"{row['seconds']:.3f} s")
    unit = ", lengths in km" * instance.on_globe
    Console().print(Text(f"{instance.name}: {instance.cities:,} cities{unit}"), table)


def _length_and_gap(row: dict[str, Any]) -> tuple[str, str]:
    if not row["valid"]:
        return "invalid tour", ""
    length = f"{row['length']:,.0f}" if row["length"] >= 1e5 else f"{row['length']:,.6g}"
    return length, "" if row["gap"] is None else f"{row['gap']:.2%}"


def _write(
    instance: Any, rows: Sequence[dict[str, Any]], out: Path, animate: bool, seed: int
) -> list[Path]:
    tour, picture, film = _free_paths(out, instance.name, (".tour", ".png", ".gif"))
    written = []
    if valid := [row for row in rows if row["valid"]]:
        write_tour(tour, instance, min(valid, key=lambda row: row["length"])["tour"])
        written.append(tour)
    titled = [(f"{r['agent']}\n{'   '.join(_length_and_gap(r))}", r["tour"]) for r in rows]
    write_figure(picture, tour_gallery(instance, titled))
    written.append(picture)
    networks = [row["agent"] for row in rows if row["agent"].split(":")[0] == "hopfield"]
    if animate and networks:
        _animate(instance, networks[0], seed, film)
        written.append(film)
    return written


def _animate(instance: Any, text: str, seed: int, path: Path) -> None:
    name, settings = parse_agent(text)
    network: Any = nc_agents.make(name, TSPEnv(instance=instance), seed, **settings)
    animate_trace(instance, network.trace(instance)).save(path, writer="pillow")


def _free_paths(folder: Path, stem: str, suffixes: Sequence[str]) -> list[Path]:
    """stem.x, or else stem-2.x and so on: the first of which no file exists yet."""
    stems = (stem if k == 1 else f"{stem}-{k}" for k in count(1))
    choices = ([folder / (name + suffix) for suffix in suffixes] for name in stems)
    return next(paths for paths in choices if not any(path.exists() for path in paths))
