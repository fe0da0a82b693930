"""Recording an episode, from Python and with `nc-envs run`."""

import numpy as np
import pytest
from PIL import Image

import nc_agents
import nc_envs
from nc_baselines import evaluate


@pytest.fixture(scope="module")
def agent():
    return nc_agents.make("neuron-pid", "SISO", rate=1.0).learn("SISO", 2000)


@pytest.mark.parametrize("options", [{}, {"safety": {"y": (-1, 1)}}])
def test_the_cost_is_the_benchmarks(agent, options):
    episode = nc_agents.record(agent, nc_envs.make("SISO", **options), seed=4)
    (scored,) = evaluate(agent, nc_envs.make("SISO", **options), [4])
    assert episode.cost == pytest.approx(scored["cost"])
    assert episode.terminated == scored["failed"] == bool(options)


def test_the_plot_shows_the_weights_which_stand_still_when_frozen(agent):
    episode = nc_agents.record(agent, "SISO")
    weights, panels = episode.signals["weights"], {a.get_ylabel(): a for a in episode.plot().axes}
    assert weights.shape == (200, 3) and np.ptp(weights, axis=0).min() > 0
    np.testing.assert_array_equal([line.get_ydata() for line in panels["weights"].lines], weights.T)
    assert [text.get_text() for text in panels["weights"].get_legend().texts] == ["1", "2", "3"]
    np.testing.assert_array_equal(panels["u"].lines[0].get_ydata(), episode.trace["input"][:, 0])
    assert (nc_agents.record(agent.frozen(), "SISO").signals["weights"] == 1).all()


def test_run_plays_the_frozen_agent_and_plots(agent, command, tmp_path):
    agent.save(tmp_path / "agent.nca")
    costs = [f"Cost {nc_agents.record(one, 'SISO').cost:.4g}" for one in (agent, agent.frozen())]
    assert costs[0] != costs[1]
    assert costs[0] in command("run SISO agent.nca")[1]
    assert costs[1] in command("run SISO agent.nca --frozen --plot new/a.png")[1]
    assert Image.open(tmp_path / "new/a.png").width == 1320  # with the signals' column


def test_run_draws_a_tour(command, tmp_path):
    nc_agents.make("nearest", "TSP").save(tmp_path / "nearest.nca")
    env = nc_envs.make("TSP")
    env.reset(seed=0)
    cities = env.instances[0]
    length = cities.length(nc_agents.make("nearest", env).solve(cities))
    text = command("run TSP nearest.nca --plot tour.png")[1]
    assert float(text.split()[2].rstrip(".")) == pytest.approx(length)
    assert Image.open(tmp_path / "tour.png").size == (480, 480)
