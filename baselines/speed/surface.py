"""Time the whole surface, each case in a process of its own. See docs/speed.md."""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path

import timing  # noqa: F401 (it keeps this process and its children on one core)
from surface_cases import cases

COLUMNS = ("case", "measure", "seconds", "note")


def measure(case: str, limit: float) -> list[tuple[str, str, float | None, str]]:
    """What the case reported, even if it then failed or ran out of time."""
    command = [sys.executable, Path(__file__).resolve(), "--child", case]
    with tempfile.TemporaryDirectory() as folder:
        try:
            done = subprocess.run(command, cwd=folder, capture_output=True, timeout=limit)
            cause = done.stderr.decode().strip().rpartition("\n")[2]
            trouble = done.returncode and f"failed: {cause or done.returncode}"
        except subprocess.TimeoutExpired:
            trouble = f"stopped after {limit:g} s"
        lines = Path(folder, "measured")
        found = map(json.loads, lines.read_text().splitlines() if lines.exists() else ())
        rows = [(case, name, seconds, "") for name, seconds in found]
    return [*rows, (case, "the rest", None, trouble)] if trouble else rows


def answer(case: str) -> None:
    with Path("measured").open("w") as file:
        for measured in cases()[case]():
            print(json.dumps(measured), file=file, flush=True)


def stored(path: Path) -> list[dict[str, str]]:
    if not (path.exists() and path.stat().st_size):
        return []
    with path.open(newline="") as file:
        if tuple((reader := csv.DictReader(file)).fieldnames or ()) != COLUMNS:
            sys.exit(f"{path} is not a file of this command: choose another --out.")
        return list(reader)


def show(case: str, measure: str, seconds: float | str | None, note: str) -> None:
    time = f"{1e3 * float(seconds):,.4f} ms" if seconds else ""
    print(f"{case:36} {measure:40} {time:>16} {note}", flush=True)


def run(chosen: list[str], out: Path, limit: float) -> None:
    """Measure the cases that `out` does not hold yet, and show the longest waits of all."""
    finished = {row["case"] for row in stored(out)}
    out.parent.mkdir(parents=True, exist_ok=True)
    for case in (case for case in chosen if case not in finished):
        rows = measure(case, limit)
        with out.open("a", newline="") as file:
            csv.writer(file).writerows(rows if file.tell() else [COLUMNS, *rows])
        for row in rows:
            show(*row)
    print("\nThe longest waits:")
    waits = [row for row in stored(out) if row["case"] in chosen]
    for row in sorted(waits, key=lambda row: -float(row["seconds"] or "inf"))[:15]:
        show(**row)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="as in 'agent/*/small'")
    parser.add_argument("--out", type=Path, default=Path("results/surface.csv"))
    parser.add_argument("--limit", type=float, default=120, help="seconds for a case")
    parser.add_argument("--list", action="store_true", help="only name the cases")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    chosen = [case for case in cases() if any(fnmatch(case, p) for p in arguments.patterns)]
    if arguments.child:
        answer(arguments.child)
    elif arguments.list:
        print(*chosen, sep="\n")
    elif chosen:
        run(chosen, arguments.out, arguments.limit)
    else:
        sys.exit("No case matches. --list names them.")
