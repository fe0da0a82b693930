from itertools import permutations

import gymnasium as gym
import numpy as np
import pytest
import torch

import nc_agents
from nc_agents.tsp.encoders import AttentionEncoder, kd_order
from nc_agents.tsp.learned import SHIPPED, new_policy, symmetries
from nc_agents.tsp.policy import decode, log_likelihood, pairwise
from nc_baselines.bench.tours import score

ID = "nc/TSP-v0"
POINTS = torch.rand(1, 8, 2, generator=torch.Generator().manual_seed(0))


def mean_length(agent, cities=20, episodes=30):
    return np.mean([row["cost"] for row in score(agent, None, {"cities": cities}, range(episodes))])


def test_tours_are_sampled_as_often_as_their_likelihood_says():
    with torch.no_grad():
        tables = new_policy(AttentionEncoder, 0)(POINTS[:, :4])
    tours = torch.tensor([[(0, *rest) for rest in permutations((1, 2, 3))]])
    likelihood = log_likelihood(tables, tours).exp()[0]
    draws = torch.rand(4, 1, 20_000, 1, generator=torch.Generator().manual_seed(1))
    sampled = decode(tables, torch.zeros(1, 20_000, dtype=torch.long), draws)[0]
    shares = (sampled[:, None] == tours).all(-1).float().mean(0)
    assert likelihood.sum().item() == pytest.approx(1.0, abs=1e-4)
    assert shares.tolist() == pytest.approx(likelihood.tolist(), abs=0.01)


def test_the_eight_views_differ_and_keep_all_distances():
    views = symmetries(POINTS[0])
    assert len(views.unique(dim=0)) == 8
    assert torch.allclose(pairwise(views), pairwise(POINTS))


def test_the_tree_halves_the_longer_side():
    points = torch.tensor([[[9.0, 1.0], [0.0, 1.0], [9.0, 0.0], [0.0, 0.0]]])
    assert kd_order(points).tolist() == [[3, 1, 2, 0]]


@pytest.mark.parametrize("name", ["attention", "recursive"])
@pytest.mark.slow
def test_learning_beats_nearest_within_the_budget(name, tmp_path):
    env, state = gym.make(ID, cities=20), torch.get_rng_state()
    settings = {"pretrained": False} if name == "attention" else {}
    agent = nc_agents.make(name, env, decoding="greedy", **settings)
    before = mean_length(agent)
    agent.learn(env, 150_000).save(tmp_path / "agent.nca")
    after = mean_length(agent)
    assert 140_000 < agent.steps_used <= 150_000
    assert after < 0.97 * min(before, mean_length(nc_agents.make("nearest", env)))
    assert mean_length(nc_agents.load(tmp_path / "agent.nca")) == after
    assert torch.equal(state, torch.get_rng_state())


def test_shipped_policies_are_small_and_gain_from_wider_decoding():
    assert [path.stat().st_size < 2e6 for path in SHIPPED.glob("*.nca")] == [True, True]
    env = gym.make(ID, cities=50)
    agents = [
        nc_agents.make("attention", env, decoding=d) for d in ("greedy", "multi-start", "augmented")
    ]
    greedy, multi_start, augmented = (mean_length(agent, 50, 6) for agent in agents)
    assert greedy > multi_start > augmented
    assert agents[0].pretrained and agents[0].learn(env, 50_000).steps_used == 0
