import sys

import pytest
from benches import Constant

from nc_agents.registry import sources
from nc_baselines import Results, cli


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    def run(line):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["nc-envs", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return stopped.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def no_report(monkeypatch):
    """Drawing takes longer than most of these studies."""
    monkeypatch.setattr(Results, "write", lambda self: None)


@pytest.fixture
def constant(monkeypatch):
    monkeypatch.setitem(sources(), "constant", Constant)
