"""The examples and the README's code run as written."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(
    "script", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name
)
def test_an_example_runs_and_reports(script, tmp_path):
    printed = subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True)
    assert re.search(r"\d", printed) and "nan" not in printed.lower().split()


def test_the_readmes_code_gives_a_working_controller(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1], {})
    assert 0 < float(capsys.readouterr().out.split()[-1]) < 0.1
