import pytest
from benches import Constant

from nc_agents.registry import sources
from nc_baselines import Results


@pytest.fixture
def no_report(monkeypatch):
    """Drawing takes longer than most of these studies."""
    monkeypatch.setattr(Results, "write", lambda self: None)


@pytest.fixture
def constant(monkeypatch):
    monkeypatch.setitem(sources(), "constant", Constant)
