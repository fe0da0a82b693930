"""Calling a function in a process of its own, which may hang or die without harm to the caller."""

import faulthandler
import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from loky.backend import get_context

lazy from nc_agents.agent import UnsuitableError

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
IDLE = 600.0  # seconds without a call, after which a process leaves
STOPPED = "The study was stopped."


class Outcome(NamedTuple):
    value: Any = None
    error: str | None = None


def attempt(function: Callable[[], Any]) -> Outcome:
    try:
        return Outcome(function())
    except (Exception, SystemExit) as error:  # one agent's crash must not cost the others' results
        kind = "" if isinstance(error, UnsuitableError) else f"{type(error).__name__}: "
        return Outcome(error=f"{kind}{error}"[:1_000] or "It cannot serve this plant.")


_children: dict[str, dict[int, _Child]] = defaultdict(dict)  # by study, then by calling thread
_stopped: set[str] = set()
_lock = threading.Lock()


def isolated(study: str, pickled: bytes, timeout: float) -> Outcome:
    """Call the pickled function. Each thread keeps its process, and so its compiled code."""
    with _lock:
        if study in _stopped:
            return Outcome(error=STOPPED)
        children, thread = _children[study], threading.get_ident()
        if thread not in children or not children[thread].process.is_alive():
            children[thread] = _Child()
        child = children[thread]
    return child.call(pickled, timeout)


def stop(study: str) -> None:
    """End the study's processes, whatever they are doing."""
    with _lock:
        _stopped.add(study)
        for child in _children.pop(study, {}).values():
            child.kill()


class _Child:
    def __init__(self) -> None:
        multiprocessing.current_process().daemon = False  # or a Dask worker may not start one
        context = get_context("loky")
        self.pipe, far = context.Pipe()
        self.process = context.Process(target=_serve, args=(far, os.getpid()), env=ONE_THREAD)
        self.process.start()
        far.close()

    def call(self, pickled: bytes, timeout: float) -> Outcome:
        try:
            self.pipe.send((pickled, timeout))
            self.pipe.recv()  # the clock starts once its modules are loaded
            if self.pipe.poll(timeout):
                return self.pipe.recv()
            reason = f"It was stopped after {timeout:g} s: allow more with --timeout."
        except EOFError, OSError:
            self.process.join(5)
            reason = f"Its process died, with exit code {self.process.exitcode}."
        self.kill()
        return Outcome(error=reason)

    def kill(self) -> None:
        if self.process.is_alive():
            with suppress(ProcessLookupError):
                os.kill(self.process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self.process.join()


def _serve(pipe: Any, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller decides what Ctrl-C ends
    threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()
    with suppress(EOFError, OSError):
        while pipe.poll(IDLE):
            pickled, timeout = pipe.recv()
            function, error = attempt(partial(pickle.loads, pickled))
            pipe.send("ready")
            # A loop in compiled code keeps `_leave_with` from running, but not this watchdog.
            faulthandler.dump_traceback_later(timeout + IDLE, exit=True)
            outcome = Outcome(error=error) if error else attempt(function)
            faulthandler.cancel_dump_traceback_later()
            pipe.send(outcome)


def _leave_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
