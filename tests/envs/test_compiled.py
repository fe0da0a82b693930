"""The disk cache of compiled code, seen from new processes."""

import os
import subprocess
import sys

import pytest

CALLER = """
from nc_envs.compiled import compiled
from mine.callee import offset

@compiled
def shifted(x):
    return x + offset()
"""
CALLEE = "from nc_envs.compiled import inlined\n\n@inlined\ndef offset():\n    return {}\n"
ASK = "from mine.caller import shifted as f; print(f(1), sum(f.stats.cache_hits.values()))"


@pytest.fixture
def package(tmp_path):
    (folder := tmp_path / "mine").mkdir()
    (folder / "__init__.py").touch()
    (folder / "caller.py").write_text(CALLER)
    (folder / "callee.py").write_text(CALLEE.format(10))
    return folder


def result_and_hits(package, **variables):
    env = os.environ | {"NUMBA_CACHE_DIR": "", "PYTHONDONTWRITEBYTECODE": "1"} | variables
    printed = subprocess.check_output([sys.executable, "-c", ASK], cwd=package.parent, env=env)
    return tuple(map(int, printed.split()))


def test_an_edited_callee_replaces_its_callers_entry(package):
    assert result_and_hits(package) == (11, 0)
    assert result_and_hits(package) == (11, 1)
    before = set((package / "__pycache__").iterdir())
    (package / "callee.py").write_text(CALLEE.format(20))
    assert result_and_hits(package) == (21, 0)
    after = set((package / "__pycache__").iterdir())
    assert len(after) == len(before) and not after & before


def test_code_runs_where_no_folder_can_be_written(package):
    (blocked := package / "__pycache__").touch()  # a file in the way stops root too
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(blocked))
    assert result_and_hits(package, **nowhere) == (11, 0)
