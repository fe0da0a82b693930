"""A study: which agents meet which plants, on what budget and which episodes."""

import ast
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from nc_envs.names import require_known

SUITES = Path(__file__).parent / "suites"
LIMITS = {"steps": (0, 10**10), "seeds": (1, 1_000), "episodes": (1, 10_000)}


@dataclass(frozen=True)
class Study:
    """Every agent learns on every plant, once for each seed, and is scored on shared episodes.

    Attributes:
        plants: Ids, "file.py:name", saved models, `.fmu` or `.tsp` files. A dict gives each a name
            of your choice, and may hold `Plant` objects.
        agents: "name" or "name:setting=value:setting=value", or "file.py:name" for a policy of your
            own. A dict gives each a name of your choice, and may hold trained SB3 models and
            functions from one observation to an action.
        steps: The plant transitions that each agent may use to learn.
        seeds: How many times each agent learns.
        scenarios: Where it is scored: names, or a dict of `Scenario` objects.
        episodes: The held-out episodes of each scenario.
        train_on: The scenario in which agents learn.
        options: Options of the env, such as `preview` or `cities`.
        tuned_pid_steps: The budget of the tuned PID, to which costs are relative. By default 10
            million, and fewer on a network model or a plant that runs in Python. 0 leaves it out.
    """

    plants: Sequence[str] | Mapping[str, Any]
    agents: Sequence[str] | Mapping[str, Any]
    steps: int = 100_000
    seeds: int = 3
    scenarios: Sequence[str] | Mapping[str, Any] = ("nominal",)
    episodes: int = 32
    train_on: Any = "nominal"
    options: Mapping[str, Any] = field(default_factory=dict)
    tuned_pid_steps: int | None = None

    def __post_init__(self) -> None:
        for name in ("plants", "agents", "scenarios"):
            given = getattr(self, name)
            given = split(given) if isinstance(given, str) else given
            if not isinstance(given, Mapping) and not all(isinstance(one, str) for one in given):
                raise ValueError(f"To give {name} as objects, name them: {name}={{'mine': ...}}.")
            if not given:
                raise ValueError(f"A study needs at least one of {name}.")
            named = given if isinstance(given, Mapping) else {text: text for text in given}
            object.__setattr__(self, name, dict(named))
        for name, (low, high) in (LIMITS | {"tuned_pid_steps": LIMITS["steps"]}).items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and low <= value <= high):
                raise ValueError(
                    f"{name} must be a whole number, {low} to {high:,}, not {value!r}."
                )


def split(text: str) -> list[str]:
    """The items of a list with commas. Commas inside brackets belong to an item."""
    items = re.findall(r"(?:[^,(\[]|\([^)]*\)|\[[^]]*\]|[(\[])+", text)
    return [item.strip() for item in items if item.strip()]


def parse_settings(texts: Sequence[str]) -> dict[str, Any]:
    """`["lr=1e-3", "hidden=[32,32]", "learner=sac"]` as a dict."""
    settings = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise ValueError(f"A setting is written name=value, not {text!r}.")
        words = {"true": True, "false": False, "none": None, "inf": float("inf")}
        try:
            settings[name] = ast.literal_eval(value)
        except (ValueError, SyntaxError):
            settings[name] = words.get(value.lower(), value)
    return settings


def parse_agent(text: str) -> tuple[str, dict[str, Any]]:
    """The name and the settings in "ppo:lr=1e-3:gamma=0.95"."""
    name, *settings = text.split(":")
    return name, parse_settings(settings)


def read_studies(path: str | Path) -> list[Study]:
    """The studies of a TOML file: one for each `[[part]]`, on top of the keys outside them."""
    try:
        shared = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{path} is not a TOML file: {error}") from error
    own = shared.pop("part", [{}])
    parts = [shared | part for part in own]
    for part in parts:
        require_known("study key", part, [key.name for key in fields(Study)])
        if missing := {"plants", "agents"} - part.keys():
            raise ValueError(f"{path} does not list its {missing.pop()}.")
    return [Study(**part) for part in parts]


def suite(name: str) -> list[Study]:
    require_known("suite", [name], sorted(path.stem for path in SUITES.glob("*.toml")))
    return read_studies(SUITES / f"{name}.toml")
