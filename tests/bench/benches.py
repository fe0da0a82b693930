"""Agents and helpers that the benchmark's tests share."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nc_agents.agent import Agent
from nc_agents.settings import within

SHORT = {"horizon": 40, "hold": (10, 20)}


def stamps(folder):
    files = (folder / "runs").glob("*/*")
    return {path.relative_to(folder): path.stat().st_mtime_ns for path in files}


def costs(results):
    return results.episodes.set_index(["plant", "agent", "seed", "scenario", "episode"])["cost"]


class Constant(Agent):
    """It holds one action, which its seed moves a little, and may have a mishap while it learns."""

    @dataclass(frozen=True)
    class Settings:
        level: float = within(0.9, -1, 1, search=(-1.0, 1.0))
        mishap: str = ""
        unless: str = ""  # this file exists

    def _learn(self, experience):
        stream = experience.stream(1)
        for _ in range(min(stream.left, 10)):
            stream.step(np.zeros((1, 1), np.float32))
        self.offset = self.rng.normal(0, 0.01, 1)
        if self.settings.mishap and not Path(self.settings.unless or "/ none").exists():
            {"hang": lambda: time.sleep(60), "die": lambda: os._exit(9), "raise": lambda: 1 / 0}[
                self.settings.mishap
            ]()

    def _act(self, obs):
        return np.full((len(obs), 1), self.settings.level + self.offset, np.float32)

    def _arrays(self):
        return {"offset": self.offset}

    def _restore(self, arrays):
        self.offset = arrays["offset"]
