"""The writer's side of a result folder: one command at a time, and only whole files."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from nc_baselines.bench.layout import AGENT, FACTS, INDEX, LOCK, OUTPUTS, RUNS, trace_file
from nc_baselines.bench.records import DamagedError, Facts, Index, Scores, read
from nc_baselines.bench.run import Files, Run
from nc_envs.digest import digest
from nc_envs.files import write_whole


class Store:
    """A file that is missing or damaged counts as work still to do."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.runs = folder, folder / RUNS

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Wait for any other command. The system frees the lock if its holder is killed."""
        self._require_ours()
        self.runs.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.runs / LOCK)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            logging.getLogger("nc_envs").warning("Waiting for the study in %s.", self.folder)
            lock.acquire()
        try:
            for draft in self.runs.glob("*/.*.part"):
                draft.unlink()
            yield
        finally:
            lock.release()

    def facts(self, run: Run) -> Facts:
        return read(Facts, self.runs / run.key / FACTS)

    def scores(self, run: Run, scenario: str) -> Scores:
        return read(Scores, self.runs / run.files[scenario])

    def saved(self, run: Run) -> bytes | None:
        return (self.runs / run.key / AGENT).read_bytes() if run.entrant.is_saved else None

    def has_learned(self, run: Run, with_agent: bool) -> bool:
        with suppress(DamagedError, FileNotFoundError):
            expected = self.facts(run).saved
            return not (with_agent and expected) or digest(self.saved(run) or b"") == expected
        return False

    def has_scored(self, run: Run, scenario: str) -> bool:
        with suppress(DamagedError):
            self.scores(run, scenario)
            return (self.runs / trace_file(run.files[scenario])).is_file()
        return False

    def keep(self, files: Files) -> None:
        for name, content in files.items():
            write_whole(self.runs / name, content)

    def keep_index(self, index: Index) -> None:
        write_whole(self.folder / INDEX, index.model_dump_json().encode())

    def _require_ours(self) -> None:
        if (self.folder / INDEX).exists():
            with suppress(DamagedError):
                read(Index, self.folder / INDEX)
                return
        if not ((self.runs / LOCK).exists() or any(self.runs.glob(f"*/{FACTS}"))):
            for path in (self.folder / name for name in (INDEX, *OUTPUTS)):
                if path.exists():
                    raise FileExistsError(f"{path} is not from a benchmark: choose another folder.")
