"""A study: which agents meet which plants, on what budget and which episodes."""

import ast
import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from reprlib import repr as brief
from typing import Any

from nc_envs.checks import mapping, number, whole
from nc_envs.names import require_known

SUITES = Path(__file__).parent / "suites"
MAX_FILE, MAX_ITEMS, MAX_NAME = 2**20, 1_000, 1_000  # bytes; plants, agents and so on; characters
MAX_STEPS, MAX_SEED, MAX_SECONDS = 10**10, 999_999, 10**6
LIMITS = {"steps": (0, MAX_STEPS), "seeds": (1, MAX_ITEMS), "episodes": (1, 10_000)}
LIMITS |= {"tuned_pid_steps": (0, MAX_STEPS), "trials": (0, MAX_ITEMS)}
SEVERAL = {"steps": MAX_STEPS, "seeds": MAX_SEED}  # may be lists, of numbers up to these


@dataclass(frozen=True)
class Study:
    """Every agent learns on every plant, once for each seed, and is scored on shared episodes.

    Several studies can run as the parts of one. Parts that name the same plant enter one ranking,
    so that some agents can have fewer seeds, or learn in another scenario.

    Attributes:
        plants: Ids, "file.py:name", saved models, `.fmu` or `.tsp` files. A dict gives each a name
            of your choice, and may hold `Plant` objects.
        agents: "name" or "name:setting=value:setting=value", or "file.py:name" for a policy of your
            own. A dict gives each a name of your choice, and may hold trained SB3 models and
            functions from one observation to an action.
        steps: The plant transitions that each agent may use to learn. Of several budgets, the
            largest is ranked, and the others are scored in the first scenario only.
        seeds: How many times each agent learns, or the seeds themselves.
        scenarios: Where it is scored: names, or a dict of `Scenario` objects.
        episodes: The held-out episodes of each scenario.
        train_on: The scenario in which agents learn.
        options: Options of the env, such as `preview` or `cities`.
        tuned_pid_steps: The budget of the tuned PID, to which costs are relative. By default 10
            million, and fewer on a network model or a plant that runs in Python. 0 leaves it out.
        trials: The settings that each agent may try first, within the ranges that it declares.
        timeout: The seconds after which one training, or one scenario's scoring, counts as hung.
            By default an hour, or an hour for every 100,000 steps if that is more.
    """

    plants: Sequence[str] | Mapping[str, Any]
    agents: Sequence[str] | Mapping[str, Any]
    steps: int | Sequence[int] = 100_000
    seeds: int | Sequence[int] = 3
    scenarios: Sequence[str] | Mapping[str, Any] = ("nominal",)
    episodes: int = 32
    train_on: Any = "nominal"
    options: Mapping[str, Any] = field(default_factory=dict)
    tuned_pid_steps: int | None = None
    trials: int = 0
    timeout: float | None = None

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {
            name: _named(name, getattr(self, name)) for name in ("plants", "agents", "scenarios")
        }
        checked["options"] = mapping("options", self.options)
        for name, (low, high) in LIMITS.items():
            value = getattr(self, name)
            if name in SEVERAL and _is_list(value):
                checked[name] = [whole(name, one, 0, SEVERAL[name]) for one in _listed(name, value)]
            elif value is not None or name != "tuned_pid_steps":
                checked[name] = whole(name, value, low, high)
        if self.timeout is not None:
            checked["timeout"] = number("timeout", self.timeout, 0.1, MAX_SECONDS)
        vars(self).update(checked)

    @property
    def budgets(self) -> list[int]:
        """The largest first."""
        return sorted(set(_listed("steps", self.steps)), reverse=True)

    @property
    def seed_list(self) -> list[int]:
        return list(range(self.seeds)) if isinstance(self.seeds, int) else sorted(set(self.seeds))


def _named(kind: str, given: Any) -> dict[str, Any]:
    names = _listed(kind, split(given) if isinstance(given, str) else given)
    if not all(isinstance(name, str) for name in names):
        raise ValueError(f"To give {kind} as objects, name them: {kind}={{'mine': ...}}.")
    for name in names:
        if not (name.strip() and name.isprintable() and len(name) <= MAX_NAME):
            raise ValueError(f"{brief(name)} in {kind} is not a short, printable name.")
    return dict(given) if isinstance(given, Mapping) else {name: name for name in names}


def _listed(kind: str, given: Any) -> list[Any]:
    items = given if _is_list(given) else [given]
    if not 1 <= len(items) <= MAX_ITEMS:
        raise ValueError(f"A study needs at least one of {kind}, and takes {MAX_ITEMS:,} at most.")
    return list(items)


def _is_list(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str)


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
        except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
            settings[name] = words.get(value.lower(), value)
    return settings


def parse_agent(text: str) -> tuple[str, dict[str, Any]]:
    """The name and the settings in "ppo:lr=1e-3:gamma=0.95"."""
    name, *settings = text.split(":")
    return name, parse_settings(settings)


def read_studies(path: str | Path) -> list[Study]:
    """The studies of a TOML file: one for each `[[part]]`, on top of the keys outside them."""
    with Path(path).open("rb") as file:
        content = file.read(MAX_FILE + 1)
    if len(content) > MAX_FILE:
        raise ValueError(f"{path} is not a study: it is larger than {MAX_FILE >> 20} MiB.")
    try:
        shared = tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a TOML file: {error}") from error
    own = shared.pop("part", [{}])
    if not (isinstance(own, list) and own and all(isinstance(part, dict) for part in own)):
        raise ValueError(f"In {path}, each part must be a table under a line [[part]].")
    parts = [shared | part for part in own]
    for part in parts:
        require_known("study key", part, [key.name for key in fields(Study)])
        if missing := {"plants", "agents"} - part.keys():
            raise ValueError(f"{path} does not list its {max(missing)}.")
    return [Study(**part) for part in parts]


def suite(name: str) -> list[Study]:
    require_known("suite", [name], sorted(path.stem for path in SUITES.glob("*.toml")))
    return read_studies(SUITES / f"{name}.toml")
