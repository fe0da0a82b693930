"""What the JSON files of a result folder hold. Reading one checks it, and runs no code from it."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, ValidationError, model_validator
from pydantic_core import from_json

from nc_baselines.bench.layout import FORMAT

MAX_BYTES = 256 * 2**20
Count = Annotated[int, Field(ge=0, lt=2**62)]
Size = Annotated[float, Field(ge=0, lt=1e100)]
Key = Annotated[str, Field(pattern=r"^[0-9a-f]+$")]
ScoresFile = Annotated[str, Field(pattern=r"^[0-9a-f]+/scores-[0-9a-f]+\.json$")]
Series = list[list[float]]  # a row for each step


class Stored(BaseModel):
    format: int = FORMAT

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        """The content of a file of format 1, as it would be written today."""
        return content


class Trial(BaseModel):
    settings: dict[str, Any]
    key: Key
    cost: float | None  # None if it could not run


class Search(BaseModel):
    """What an agent's trials found, and what they cost."""

    settings: dict[str, Any] = {}
    trials: list[Trial] = []
    steps: Count = 0
    seconds: Size = 0.0


class Entry(BaseModel):
    """A run, as the index lists it."""

    agent: str
    seed: Count
    steps: Count
    key: Key
    files: dict[str, ScoresFile]
    error: str | None = None
    module: str = ""  # of the agent's class
    train_on: str = ""


class Section(BaseModel):
    """A plant and its runs. A TSP has `points` instead of a sample time and signals."""

    name: str
    dt: Size = 1.0
    outputs: list[str] = []
    inputs: list[str] = []
    task: dict[str, Any] = {}
    points: list[tuple[float, float]] | None = None
    tuned_pid: Entry | None = None
    runs: list[Entry]
    searches: dict[str, Search] = {}

    @property
    def entries(self) -> list[Entry]:
        return [self.tuned_pid, *self.runs] if self.tuned_pid else self.runs

    @property
    def budgets(self) -> dict[str, int]:
        """Each agent's largest, at which it is ranked."""
        return {run.agent: run.steps for run in sorted(self.entries, key=lambda run: run.steps)}


class Index(Stored):
    problems: list[Section]
    versions: dict[str, str] = {}


class Facts(Stored):
    """What came of learning."""

    settings: dict[str, Any]
    steps_used: Count
    train_seconds: Size
    train_cpu_seconds: Size | None = None
    train_failures: Count | None = None
    oracle: bool
    pretrained: bool
    told: str = ""
    curve: list[tuple[Count, float]]
    saved: str | None = None  # the hash of the saved agent
    versions: dict[str, str]

    @property
    def cpu_seconds(self) -> float:
        """Unlike the time on the clock, this does not grow on a busy machine."""
        return self.train_seconds if self.train_cpu_seconds is None else self.train_cpu_seconds


class Scores(Stored):
    columns: dict[str, list[float]]  # a value for each episode
    seconds: Size = 0.0

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        rows = content["rows"]
        names = [name for name in rows[0] if name not in ("episode", "tour")]
        return {"columns": {name: [row[name] for row in rows] for name in names}}

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        costs, lengths = self.columns.get("cost"), set(map(len, self.columns.values()))
        if not (costs and len(lengths) == 1 and {"failed", "seconds"} <= self.columns.keys()):
            raise ValueError("its columns are missing or of unequal length")
        if not all(0 <= cost < 1e100 for cost in costs):
            raise ValueError("a cost is negative or not finite")
        return self


class Trace(Stored):
    """The first episode. Format 1 keeps it in the file of the scores."""

    output: Series = []
    reference: Series = []
    input: Series = []
    frozen_output: Series = []
    signals: dict[str, Series] = {}
    change: Annotated[int, Field(ge=-1, lt=2**62)] = -1  # the step at which the plant changed
    tour: list[int] = []

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        return content.get("trace") or {"tour": content["rows"][0]["tour"]}


class DamagedError(ValueError):
    """A file of a result folder cannot be read."""


def read[S: Stored](kind: type[S], path: Path) -> S:
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is not a file of up to {MAX_BYTES >> 20} MiB")
        content = from_json(path.read_bytes())
        if (written := content["format"]) <= FORMAT:
            return kind.model_validate(kind.upgraded(content) if written == 1 else content)
    except (ValueError, LookupError, TypeError) as error:
        raise DamagedError(f"{path} is damaged ({_cause(error)}): run the study again.") from error
    raise ValueError(f"{path} has format {written}, but this nc-envs reads up to {FORMAT}.")


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return " ".join([".".join(map(str, first["loc"])), first["msg"]]).strip()[:200]
    return f"no {error}" if isinstance(error, KeyError) else str(error)[:200]
