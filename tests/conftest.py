import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("repeatable", derandomize=True, deadline=None, max_examples=30)
settings.load_profile("repeatable")
os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run side by side


@pytest.fixture(scope="session")
def data():
    """The folder of outside test data."""
    if "NC_TEST_DATA" not in os.environ:
        pytest.skip("NC_TEST_DATA is not set")
    return Path(os.environ["NC_TEST_DATA"])


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs `nc-envs LINE` in an empty folder, and gives its exit code and all that it printed."""
    from nc_baselines import cli

    def run(line):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["nc-envs", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return stopped.value.code, "".join(capsys.readouterr())

    return run
