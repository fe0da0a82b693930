from fractions import Fraction

import numpy as np
import pytest
from plants import cost, observations

import nc_agents
from nc_agents import registry

PLANT = "NonMinimumPhase"


def creep(seen, gains, state):
    state.total += gains.pace * seen.error[0, gains.output]
    return state.total


def exactly(seen, gains, state):
    state.total += float(Fraction(float(gains.pace)) * Fraction(float(seen.error[0, gains.output])))
    return state.total


@pytest.fixture
def make(monkeypatch):
    def made(law, **settings):
        kind = nc_agents.from_law(law, {"pace": (0.002, 0.001, 1)}, {"total": 0.0})
        monkeypatch.setitem(registry.sources(), "mine", kind)
        return nc_agents.make("mine", PLANT, **settings)

    return made


def test_a_law_is_tuned_traced_and_saved(make, tmp_path):
    agent = make(creep).learn(PLANT, 3000)
    assert cost(agent, PLANT) < 0.3 * cost(make(creep, kp=0), PLANT)
    agent.save(tmp_path / "mine.nca")
    episode = nc_agents.record(nc_agents.load(tmp_path / "mine.nca"), PLANT)
    assert episode.cost == nc_agents.record(agent, PLANT).cost
    np.testing.assert_allclose(
        episode.signals["total"].clip(-1, 1), episode.trace["input"][1:], atol=1e-6
    )


def test_a_law_that_numba_cannot_compile_runs_in_python(make, caplog):
    agent = make(exactly, kp=0, pace=0.25)
    u = [agent.act(obs)[0] for obs in observations(agent.layout, np.ones(6), np.zeros(6))]
    assert u == [0.25, 0.5, 0.75, 1, 1, 1] and "cannot compile exactly" in caplog.text


def test_mistakes_are_named(make):
    with pytest.raises(ValueError, match="failed: IndexError"):
        make(lambda seen, gains, state: seen.outputs[9, 0])
    with pytest.raises(ValueError, match="'kp' belongs to the PID"):
        nc_agents.from_law(creep, {"kp": 1.0})
    with pytest.raises(ValueError, match=r"\(start, low, high\)"):
        nc_agents.from_law(creep, {"pace": (1, 2)})
