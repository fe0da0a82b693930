"""One run: an agent learns on a problem and is scored. Each finished part is kept in its folder."""

import json
import sys
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import nc_agents
from nc_agents.agent import Agent
from nc_agents.registry import agent_class, settings_of
from nc_baselines.bench import episodes, tours
from nc_baselines.bench.identity import identity, versions
from nc_baselines.bench.problem import Problem
from nc_baselines.yardsticks.policy import Policy
from nc_envs.digest import source_digest
from nc_envs.files import write_whole

FORMAT = 1
TEST_SEEDS = 1_000_000  # and up, far below the training seeds
ENVS = {True: ("nc_envs.tsp.env", "nc_envs.tsp.vector"), False: ("nc_envs.tracking.vector",)}


@dataclass(frozen=True)
class Run:
    """`agent` is a registered name, or a policy of the user's, which does not learn."""

    problem: Problem
    label: str
    agent: Any
    settings: Mapping[str, Any]
    seed: int
    steps: int
    train_on: Any
    scenarios: Mapping[str, Any]
    episodes: int

    @cached_property
    def key(self) -> str:
        """Names what was learned. Scenarios can be added to it later."""
        agent, problem = self.agent, self.problem
        if isinstance(agent, str):
            settings = asdict(settings_of(agent, dict(self.settings)))
            inner = [value for value in settings.values() if value in nc_agents.names()]
            classes = [*map(agent_class, [agent, *inner])]
            agent = (classes, settings, [path.read_bytes() for path in classes[0].data_files])
        code = source_digest(*ENVS[problem.plant is None])
        options = sorted(problem.options.items())
        return identity(problem.plant, options, agent, self.seed, self.steps, self.train_on, code)

    @cached_property
    def files(self) -> dict[str, str]:
        """For each scenario, the file of its scores."""
        score = tours.score if self.problem.plant is None else episodes.score
        return {
            name: f"{self.key}/scores-{identity(score, scenario, self.episodes, TEST_SEEDS)}.json"
            for name, scenario in self.scenarios.items()
        }

    def is_done(self, folder: Path) -> bool:
        return all((folder / file).exists() for file in self.files.values())

    def execute(self, folder: Path) -> None:
        """Do whatever `folder` does not hold yet."""
        agent = self._learned(folder / self.key)
        seeds = range(TEST_SEEDS, TEST_SEEDS + self.episodes)
        for name, scenario in self.scenarios.items():
            if (file := folder / self.files[name]).exists():
                continue
            if self.problem.plant is None:
                options = dict(self.problem.options)
                scores = {"rows": tours.score(agent, options.get("instance"), options, seeds)}
            else:
                scores = episodes.score(agent, self.problem.env(scenario), seeds)
            write_json(file, scores)

    def _learned(self, folder: Path) -> Agent:
        env = self.problem.env(self.train_on)
        saved, record = folder / "agent.nca", folder / "run.json"
        if record.exists() and saved.exists():
            return nc_agents.load(saved, env)
        if isinstance(self.agent, str):
            agent = nc_agents.make(self.agent, env, self.seed, **self.settings)
        else:
            agent = Policy.of(self.agent, env)
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)  # so that results do not depend on the number of workers
        began = time.perf_counter()
        agent.learn(env, self.steps)
        seconds = time.perf_counter() - began
        if isinstance(self.agent, str):
            agent.save(saved)
        facts = {
            "plant": self.problem.name,
            "agent": agent.name,
            "settings": asdict(agent.settings),
            "seed": self.seed,
            "steps_used": agent.steps_used,
            "train_seconds": seconds,
            "oracle": agent.oracle,
            "pretrained": bool(getattr(agent, "pretrained", False)),
            "curve": agent.curve,
            "versions": versions(),
        }
        write_json(record, facts)
        return agent


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_whole(path, json.dumps({"format": FORMAT, **content}).encode())


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        written = content["format"]
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged: delete it and run the study again.") from error
    if written > FORMAT:
        raise ValueError(f"{path} has format {written}, but this nc-envs reads up to {FORMAT}.")
    return content
