"""BP, RBF, RBM and recurrent networks, against worked numbers and torch."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nc_agents.networks import bp, bp_training, cells, rbf, rbm
from nc_agents.networks.bp_training import Training
from nc_agents.networks.descent import least_squares
from nc_agents.networks.neuron import Output
from nc_agents.networks.recurrent import Recurrent, seeded

CORNERS, XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], float), [0, 1, 1, 0]
SEEDS = st.integers(0, 10**6)


def test_backpropagation_worked_example():
    net = bp.network((2, 2, 1), Output.SIGMOID, Output.SIGMOID, bias=False)
    net.weights[:] = 0.5
    assert bp.learn(net, np.ones(2), np.zeros(1), 0.5) == pytest.approx(0.227838, abs=1e-6)
    assert_allclose(net.activity[2:], [0.731059, 0.731059, 0.675038], atol=1e-6)
    for layer, weight in zip(bp.layers(net), (0.492722, 0.445873), strict=True):
        assert_allclose(layer[:, :-1], weight, atol=1e-6)
    assert_allclose(bp.predict(net, [1, 1]), 0.656866, atol=1e-6)


def agrees_with_torch(family, net, formula, rng):
    x, error = rng.normal(size=net.sizes[0]), rng.normal(size=net.sizes[-1])
    inputs, weights = (torch.tensor(a, requires_grad=True) for a in (x, net.weights))
    y = formula(inputs, weights)
    y.backward(torch.tensor(error))
    assert_allclose(family.forward(net, x), y.detach(), atol=1e-12)
    assert_allclose(family.backward(net, error), inputs.grad, atol=1e-12)
    assert_allclose(net.gradient, weights.grad, atol=1e-12)


@given(st.lists(st.integers(1, 5), min_size=2, max_size=4), SEEDS)
def test_bp_gradients_agree_with_torch(sizes, seed):
    net = bp.network(sizes, Output.TANH, Output.SIGMOID, seed=seed)

    def formula(x, weights):
        for layer, part in enumerate(weights.split([w.size for w in bp.layers(net)])):
            w = part.reshape(sizes[layer + 1], -1)
            x = w[:, :-1] @ (x.tanh() if layer else x) + w[:, -1]
        return x.sigmoid()

    agrees_with_torch(bp, net, formula, np.random.default_rng(seed))


@given(SEEDS)
def test_rbf_gradients_agree_with_torch(seed):
    net, rng = rbf.network((3, 4, 2), seed=seed), np.random.default_rng(seed)
    rbf.parts(net)[2][:] = rng.normal(size=(2, 5))

    def formula(x, weights):
        units, w = weights[:16].reshape(4, 4), weights[16:].reshape(2, 5)
        h = (-((x - units[:, :3]) ** 2).sum(1) / (2 * units[:, 3] ** 2)).exp()
        return w[:, :4] @ h + w[:, 4]

    agrees_with_torch(rbf, net, formula, rng)


def test_each_improvement_of_backpropagation_does_its_job():
    def error(start=None, **settings):
        net = bp.network((2, 3, 1), output=Output.SIGMOID)
        if start is not None:
            net.weights[-1] = start
        plain = {"epochs": 300, "adaptive": False, "momentum": 0, "final_momentum": 0}
        return bp_training.train(net, CORNERS, XOR, Training(**plain | settings)), net

    plain = error()[0]
    assert error(adaptive=True)[0] < 0.1 * plain
    assert error(momentum=0.9, final_momentum=0.99)[0] < 0.5 * plain
    assert error(batch=False)[0] < plain
    assert error(restarts=6)[0] < plain
    assert error(12, rate=20, clamp=0.01)[0] < 0.3 < error(12, rate=20, clamp=0)[0]
    assert np.abs(error(adaptive=True, bound=1.5)[1].weights).max() == 1.5


def test_growing_and_pruning_meet_at_a_small_network():
    quick = Training(epochs=400)
    grown = bp_training.grow(bp.network((2, 1, 1)), CORNERS, XOR, quick)
    large = bp.network((2, 8, 1))
    bp_training.train(large, CORNERS, XOR, quick)
    for net in (grown, bp_training.prune(large, CORNERS, XOR, quick, goal=1e-4)):
        assert 2 <= net.sizes[1] <= 3
        assert_allclose(bp.predict(net, CORNERS)[:, 0], XOR, atol=0.03)


def test_rbf_learns_a_sine_offline_and_online():
    x = np.random.default_rng(0).uniform(-1, 1, (1500, 1))
    offline, online = rbf.network((1, 8, 1)), rbf.network((1, 8, 1))
    assert rbf.train(offline, x, np.sin(3 * x)) < 1e-4
    losses = [rbf.learn(online, row, np.sin(3 * row), 0.05) for row in x]
    assert np.mean(losses[-200:]) < 0.05 * np.mean(losses[:20])


def test_recursive_least_squares_is_ridge_regression():
    z, y = np.random.default_rng(0).normal(size=(30, 3)), np.arange(30.0)
    weights, covariance = np.zeros(3), np.eye(3)
    for row, target in zip(z, y, strict=True):
        least_squares(weights, covariance, row, target - row @ weights, np.zeros(3))
    assert_allclose(weights, np.linalg.solve(z.T @ z + np.eye(3), z.T @ y))


def test_rbm_learns_its_patterns_and_a_belief_network_becomes_a_bp_network():
    patterns = np.kron(np.eye(3), np.ones(3))
    assert rbm.RBM(9, 4).train(patterns) < 0.02
    net = bp.network((9, 4, 3, 1))
    lower, upper = rbm.pretrain(net, patterns, gaussian=False)
    on = upper.up(lower.up(patterns))
    assert_allclose(bp.activities(net, patterns)[:, 13:16], 2 * on - 1, atol=1e-5)


@pytest.mark.parametrize(("cell", "gates"), [("rnn", 1), ("lstm", 4)])
def test_compiled_cells_agree_with_torch(cell, gates):
    with seeded(0):
        net, both = Recurrent(2, 5, 3, cell, 2), Recurrent(2, 5, 3, "rnn", bidirectional=True)
        x = torch.randn(1, 9, 2)
    shape, rows = np.array([2, 5, 3, 2, gates]), x[0].double().numpy()
    states = cells.run(shape, net.flat(), np.zeros(20), rows)
    outputs = [[cells.read(shape, net.flat(), s, o) for o in range(3)] for s in states]
    assert_allclose(outputs, net(x)[0].detach(), atol=1e-6)
    found = cells.both_ways(np.array([2, 5, 3, 1, 1]), both.flat(), rows)
    assert_allclose(found, both(x)[0].detach(), atol=1e-6)


def test_data_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match=r"not \(samples, 2\)"):
        bp.predict(bp.network((2, 1)), np.zeros((4, 3)))
    with pytest.raises(ValueError, match="4 input rows but 3"):
        bp_training.train(bp.network((2, 1)), CORNERS, XOR[:3])
