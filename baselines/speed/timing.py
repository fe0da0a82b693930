"""What the speed scripts share: one core, and measurements taken in another interpreter."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def rate(work: Callable[[], int], seconds: float = 0.6) -> float:
    """Steps a second of the quickest call of `work`, which returns its steps, after a first."""
    work()
    best, end = 0.0, time.perf_counter() + seconds
    while time.perf_counter() < end:
        began = time.perf_counter()
        best = max(best, work() / (time.perf_counter() - began))
    return best


def measured_in(python: str, script: str, *arguments: Any, **environment: str) -> Any:
    """What `python script --measure NAME ARGUMENTS` finds, in a process of its own."""
    command = [python, script, "--measure", json.dumps(arguments)]
    printed = subprocess.check_output(command, text=True, env=os.environ | environment)
    return json.loads(printed.splitlines()[-1])


def serve(measurements: dict[str, Any]) -> None:
    """If this process was started by `measured_in`, answer it and stop."""
    if sys.argv[1:2] == ["--measure"]:
        name, *arguments = json.loads(sys.argv[2])
        print(json.dumps(measurements[name](*arguments)))
        sys.exit()
