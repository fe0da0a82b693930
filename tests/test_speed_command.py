"""The command that times the whole surface. No time is asserted."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import nc_agents
import nc_envs

SCRIPT = Path(__file__).parent.parent / "baselines/speed/surface.py"


def surface(*words):
    return subprocess.check_output([sys.executable, SCRIPT, *words], text=True)


def test_every_plant_and_agent_is_enrolled():
    names = {case.split("/")[1] for case in surface("--list", "*/large").split()}
    plants = {id[3:-3] for id in nc_envs.ids() if id.startswith("nc/")}
    assert names >= plants | {"pid", "ppo", "hopfield", "sb3-sac"}
    assert len(names & set(nc_agents.names())) > 30


def test_a_stopped_case_is_noted_and_a_second_run_adds_only_what_is_missing(tmp_path):
    out = tmp_path / "times.csv"
    surface("agent/random/large", "--out", out, "--limit", "0.01")
    surface("agent/random/*", "--out", out)
    _, stopped, *rows = (line.split(",") for line in out.read_text().splitlines())
    assert stopped == ["agent/random/large", "the rest", "", "stopped after 0.01 s"]
    assert {row[0] for row in rows} == {"agent/random/small"}
    assert {"save", "load", "act on 8"} <= {row[1] for row in rows if float(row[-2]) > 0}


@pytest.mark.parametrize("script", sorted(SCRIPT.parent.glob("*.py")), ids=lambda path: path.name)
def test_what_a_speed_script_imports_from_us_exists(script):
    for node in ast.walk(ast.parse(script.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("nc_"):
            exec(ast.unparse(node), {})
