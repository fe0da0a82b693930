"""The stored runs as one table, with a row for each scored episode."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nc_baselines.bench.layout import TUNED_PID
from nc_baselines.bench.records import Entry, Facts, Scores, Search, Section

OPTIMUM, BEST_FOUND, BEST_AGENT = "proven optimum", "best tour found", "best agent"
COLUMNS = {"plant": str, "agent": str, "seed": int, "scenario": str, "episode": int}
COLUMNS |= {"cost": float, "failed": bool, "steps_used": int, "yardstick_cost": float}
COLUMNS |= {"yardstick": str, "train_seconds": float, "seconds": float, "oracle": bool}
COLUMNS |= {"pretrained": bool, "budget": int, "ranked": bool, "family": str, "told": str}
COLUMNS |= {"train_on": str, "train_cpu_seconds": float, "train_failures": float, "trials": int}
COLUMNS |= {"trial_steps": int, "trial_seconds": float, "action_seconds": float}
COLUMNS |= {"validation_cost": float, "frozen_cost": float, "yardstick_failed": float}
FAMILIES = {
    "rl": "reinforcement learning",
    "pid": "PID",
    "sb3": "Stable-Baselines3",
    "tsp": "neural",
}
Block = dict[str, Any]  # one run in one scenario: each column's values, or its one value


def episode_table(
    problems: Sequence[Section],
    facts: Callable[[Entry], Facts],
    scores: Callable[[Entry, str], Scores],
) -> pd.DataFrame:
    def blocks_of(problem: Section, runs: list[Entry]) -> Iterator[Block]:
        largest = problem.budgets
        for run in (run for run in runs if not run.error):
            shared = _shared(problem, run, facts(run)) | {"ranked": run.steps == largest[run.agent]}
            for scenario in run.files:
                own = {name: np.array(v) for name, v in scores(run, scenario).columns.items()}
                yield own | shared | {"scenario": scenario, "episode": np.arange(len(own["cost"]))}

    blocks: list[Block] = []
    for problem in problems:
        own = list(blocks_of(problem, problem.runs))
        pid = list(blocks_of(problem, [problem.tuned_pid] if problem.tuned_pid else []))
        if len({len(block["cost"]) for block in own + pid}) > 1:
            raise ValueError(f"The runs on {problem.name} are damaged: their episodes differ.")
        yardsticks = _best_tours(own) if problem.points is not None else _controllers(own, pid)
        blocks += [block | yardsticks[block["scenario"]] for block in own]
    return _table(blocks)


def measured(episodes: pd.DataFrame) -> list[str]:
    """The columns of which a mean means something."""
    labels = {name for name, kind in COLUMNS.items() if kind is str}
    labels |= {"seed", "episode", "oracle", "pretrained", "ranked"}
    return [name for name in episodes if name not in labels]


def family(module: str, oracle: bool) -> str:
    """The folder that holds an agent's class names its family."""
    root, *rooms = module.split(".")
    if oracle or root not in ("nc_agents", "nc_baselines") or not rooms:
        return "oracle" if oracle else "own" if module else "unknown"
    room = rooms[1] if rooms[0] in ("control", "yardsticks") and rooms[1:] else rooms[0]
    return FAMILIES.get(room, room.replace("_", "-"))


def _shared(problem: Section, run: Entry, facts: Facts) -> Block:
    search = problem.searches.get(run.agent, Search())
    given = ["true equations and state" * facts.oracle, "earlier training" * facts.pretrained]
    return {
        "plant": problem.name,
        "agent": run.agent,
        "seed": run.seed,
        "budget": run.steps,
        "train_on": run.train_on or str(problem.task.get("trained on", "")),
        "family": family(run.module, facts.oracle),
        "told": "; ".join(filter(None, [*given, facts.told])) or "observations only",
        "train_cpu_seconds": facts.cpu_seconds,
        "trials": len(search.trials),
        "trial_steps": search.steps,
        "trial_seconds": search.seconds,
        "train_failures": np.nan if facts.train_failures is None else facts.train_failures,
        **facts.model_dump(include={"steps_used", "train_seconds", "oracle", "pretrained"}),
    }


def _controllers(blocks: list[Block], pid: list[Block]) -> dict[str, Block]:
    """For each scenario the tuned PID, or where there is none the best run that is no oracle."""
    best_last = sorted(blocks, key=lambda block: (not block["oracle"], -block["cost"].mean()))
    return {
        block["scenario"]: {
            "yardstick": kind,
            "yardstick_cost": block["cost"],
            "yardstick_failed": block["failed"],
        }
        for kind, candidates in ((BEST_AGENT, best_last), (TUNED_PID, pid))
        for block in candidates
    }


def _best_tours(blocks: list[Block]) -> dict[str, Block]:
    if not blocks:
        return {}
    proven = np.any([block.pop("proven", 0 * block["cost"]) for block in blocks], axis=0)
    best = {
        "yardstick": OPTIMUM if proven.all() else BEST_FOUND,
        "yardstick_cost": np.min([block["cost"] for block in blocks], axis=0),
    }
    return {block["scenario"]: best for block in blocks}


def _table(blocks: list[Block]) -> pd.DataFrame:
    kinds = COLUMNS | {name: float for block in blocks for name in block if name not in COLUMNS}
    ends = np.cumsum([0, *(len(block["cost"]) for block in blocks)])
    columns = {
        name: np.empty(ends[-1], object if kind is str else kind) for name, kind in kinds.items()
    }
    for name, values in columns.items():
        for block, first, last in zip(blocks, ends, ends[1:], strict=False):
            values[first:last] = block.get(name, np.nan)
    return pd.DataFrame(columns, copy=False)
