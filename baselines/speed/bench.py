"""The benchmark's speed, and a check of its intervals: python baselines/speed/bench.py [PART...]

The parts are `command`, `workers`, `many` and `intervals`. Timings want two idle cores.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from nc_baselines import Results, Study, run_study
from nc_baselines.bench.standings import compare
from nc_baselines.bench.statistics import Sample, estimate

SHORT = ["SISO", "--agents", "ppo", "--steps", "3000", "--tuned-pid-steps", "0"]


def timed(*arguments: object) -> float:
    """The seconds of `nc-envs bench` in a new folder."""
    with TemporaryDirectory() as folder:
        line = [sys.executable, "-m", "nc_baselines", "bench", *arguments, "--out", folder]
        began = time.perf_counter()
        subprocess.run([*map(str, line)], check=True, capture_output=True)
        return time.perf_counter() - began


def command() -> None:
    """With compiled code in the cache."""
    print(
        f"bench SISO --agents pid,neuron-pid: {timed('SISO', '--agents', 'pid,neuron-pid'):.1f} s"
    )


def workers() -> None:
    """The whole command, from its start to its report."""
    one, two = (timed(*SHORT, "--seeds", 200, "--workers", count) for count in (1, 2))
    print(f"200 runs: {one:.1f} s on one worker, {two:.1f} s on two: {one / two:.2f} times as fast")


def many(runs: int = 1_000) -> None:
    """One worker, so that whatever is not learning or playing episodes is in the difference."""
    memory, ends = {}, []

    def watch(done: int, total: int) -> None:
        if done in (runs // 10, runs // 2, runs):
            family = [psutil.Process(), *psutil.Process().children()]
            memory[done] = sum(one.memory_info().rss for one in family) >> 20
            ends.append(time.perf_counter())

    with TemporaryDirectory() as folder:
        study, began = Study(["SISO"], ["ppo"], 3_000, runs, tuned_pid_steps=0), time.perf_counter()
        results = run_study(study, folder, workers=1, progress=watch)
        whole = time.perf_counter() - began
        inside = sum(
            content.get("train_seconds", content.get("seconds", 0))
            for content in map(json.loads, map(Path.read_bytes, Path(folder).glob("runs/*/*.json")))
        )
        print(f"{runs:,} runs of {inside / runs:.2f} s: {whole:.0f} s in all")
        print(f"  outside the agents, with start and report: {1 - inside / whole:.1%}")
        print(f"  report: {began + whole - ends[-1]:.1f} s; MiB after so many runs: {memory}")
        twins(results)


def twins(results: Results, seeds: int = 5) -> None:
    """The one agent of a real study, entered twice with different seeds."""
    table = results.episodes.assign(agent=lambda rows: (rows["seed"] // seeds % 2).astype(str))
    pairs = [compare(pair, "0", "1") for _, pair in table.groupby(table["seed"] // (2 * seeds))]
    tied = sum(pair["tied"] for pair in pairs)
    print(f"  twins with {seeds} seeds each: {tied} of {len(pairs)} tied")


def intervals(repeats: int = 1_000) -> None:
    """Made-up costs on one plant: seeds spread by 5%, and each episode by 3% more."""
    rng = np.random.default_rng(0)
    for seeds in (3, 5, 10):
        ties = finds = 0
        for _ in range(repeats):
            yardstick = rng.lognormal(-4, 0.5, (1, 32))
            luck = rng.lognormal(0, 0.05, (3, seeds, 1, 1)) * rng.lognormal(
                0, 0.03, (3, seeds, 1, 32)
            )
            first, twin, worse = (
                estimate([Sample(factor * own * yardstick, yardstick)], name)
                for name, factor, own in zip("abc", (1, 1, 1.2), luck, strict=True)
            )
            ties, finds = ties + first.ties(twin), finds + (not first.ties(worse))
        print(f"{seeds} seeds: twins tied {ties / repeats:.1%}, 20% found {finds / repeats:.1%}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (command, workers, many, intervals)}
    for name in sys.argv[1:] or parts:
        parts[name]()
