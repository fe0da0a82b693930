"""One run: an agent learns on a problem, and is scored in each scenario.

Each of those steps returns the files that it made, so a worker needs no access to the folder.
"""

import json
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

import nc_agents
from nc_agents.agent import Agent
from nc_baselines.bench import scoring, tours
from nc_baselines.bench.entrant import Entrant
from nc_baselines.bench.identity import Identity, code_digest, identity, versions
from nc_baselines.bench.layout import AGENT, FACTS, FORMAT, trace_file
from nc_baselines.bench.problem import Problem
from nc_envs.digest import digest

# The first seed of each kind of episode. Training draws its own from far above.
TRIAL_SEEDS, VALIDATION_SEEDS, TEST_SEEDS = 800_000, 900_000, 1_000_000
CLOCKS = {"train_seconds": time.perf_counter, "train_cpu_seconds": time.process_time}
Files = dict[str, bytes]  # by their paths under `runs/`, in the order in which to write them


class Exam(NamedTuple):
    """The episodes of one scenario."""

    score: Callable[..., scoring.Scored]
    scenario: Any
    seeds: range
    validation: range
    key: str

    @classmethod
    def of(cls, problem: Problem, scenario: Any, seeds: range, validation: range) -> Exam:
        exam = (scoring.score if problem.plant else tours.tabulate, scenario, seeds, validation)
        return cls(*exam, identity(*exam).key)


@dataclass(frozen=True)
class Run:
    problem: Problem
    label: str
    entrant: Entrant
    seed: int
    steps: int
    train_on: Any
    exams: Mapping[str, Exam]
    timeout: float

    @cached_property
    def key(self) -> str:
        """Names what was learned. Scenarios can be added to it later."""
        keys = [part.key for part in self.identities]
        return digest(*keys, identity(self.train_on).key, f"{self.seed} {self.steps}")

    @property
    def identities(self) -> tuple[Identity, Identity]:
        return self.problem.identity, self.entrant.identity

    @property
    def files(self) -> dict[str, str]:
        """For each scenario, the file of its scores."""
        return {name: f"{self.key}/scores-{exam.key}.json" for name, exam in self.exams.items()}

    @property
    def code(self) -> str:
        """What must be the same in a worker, for its results to deserve the run's key."""
        ours = {module for part in self.identities for module in part.ours}
        return code_digest(scoring.__name__, *sorted(ours))

    def learn(self) -> Files:
        agent, times = self._learned()
        files = {}
        if self.entrant.is_saved:
            with TemporaryDirectory() as folder:
                agent.save(path := Path(folder, AGENT))
                files[f"{self.key}/{AGENT}"] = path.read_bytes()
        facts = {
            "plant": self.problem.name,
            "agent": agent.name,
            "settings": asdict(agent.settings),
            "seed": self.seed,
            "steps": self.steps,
            "steps_used": agent.steps_used,
            **times,
            "train_failures": getattr(agent, "failures", None),
            "oracle": agent.oracle,
            "pretrained": bool(getattr(agent, "pretrained", False)),
            "told": getattr(agent, "told", ""),
            "curve": agent.curve,
            "saved": digest(*files.values()) if files else None,
            "versions": versions(),
        }
        return files | {f"{self.key}/{FACTS}": _json(facts)}

    def score(self, name: str, saved: bytes | None) -> Files:
        """Every scenario starts from the saved agent, so a resumed run gives the same numbers."""
        exam = self.exams[name]
        env = self.problem.env(exam.scenario)
        agent = self._learned()[0] if saved is None else self._opened(saved, env)
        scored = exam.score(agent, env, exam.seeds, exam.validation)
        columns = {name: values.tolist() for name, values in scored.columns.items()}
        scores = {"columns": columns, "seconds": scored.seconds, "first_seed": exam.seeds.start}
        file = self.files[name]
        return {trace_file(file): _json(_rounded(scored.trace)), file: _json(scores)}

    def _learned(self) -> tuple[Agent, dict[str, float]]:
        self._prepare()
        env = self.problem.env(self.train_on)
        agent = self.entrant.make(env, self.seed)
        began = {name: clock() for name, clock in CLOCKS.items()}
        agent.learn(env, self.steps)
        return agent, {name: clock() - began[name] for name, clock in CLOCKS.items()}

    def _opened(self, saved: bytes, env: Any) -> Agent:
        self._prepare()
        with TemporaryDirectory() as folder:
            (path := Path(folder, AGENT)).write_bytes(saved)
            return nc_agents.load(path, env)

    def _prepare(self) -> None:
        self.entrant.register()
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)  # so that results do not depend on the machine's cores


def _json(content: Mapping[str, Any]) -> bytes:
    return json.dumps({"format": FORMAT, **content}, separators=(",", ":"), default=repr).encode()


def _rounded(value: Any) -> Any:
    """Arrays as lists, each column to six digits of its largest value."""
    if isinstance(value, dict):
        return {name: _rounded(item) for name, item in value.items()}
    if not isinstance(value, np.ndarray):
        return value
    largest = np.abs(value).max(axis=0, initial=1e-12, where=np.isfinite(value))
    scale = 10.0 ** (5 - np.floor(np.log10(largest)))
    return (np.round(value * scale) / scale).tolist()
