"""The neuron, perceptron, Hopfield, Kohonen, Boltzmann and CMAC networks."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from nc_agents.networks import boltzmann, cmac, hopfield, kohonen, neuron, perceptron
from nc_agents.networks.neuron import Output

CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], float)
SEEDS = st.integers(0, 10**6)


@pytest.mark.parametrize(
    ("kind", "formula"),
    [
        (Output.THRESHOLD, lambda v: np.heaviside(v, 0)),
        (Output.SIGN, np.sign),
        (Output.PIECEWISE, lambda v: np.clip(v, -1, 1)),
        (Output.SIGMOID, lambda v: 1 / (1 + np.exp(-v))),
        (Output.BIPOLAR, lambda v: (1 - np.exp(-v)) / (1 + np.exp(-v))),
        (Output.TANH, np.tanh),
        (Output.SOFTPLUS, lambda v: np.logaddexp(0, v)),
    ],
)
def test_output_functions_and_slopes(kind, formula):
    for v in (-40, -3, -0.4, 0.2, 2.5, 40):
        y = neuron.fire(kind, v)
        assert y == pytest.approx(formula(v), abs=1e-12)
        numeric = (formula(v + 1e-6) - formula(v - 1e-6)) / 2e-6
        assert neuron.slope(kind, y) == pytest.approx(numeric, abs=1e-7)


def test_hebb_rule_stores_two_pairs_and_survives_a_dead_input():
    pairs = np.array([[[1, -1, -1, 1], [-1, -1, 1, 1]], [[-1, 1, -1, 1], [-1, 1, 1, -1]]])
    weights = np.zeros((4, 4))
    for x, y in pairs:
        neuron.hebb(weights, x, y, 0.25)
    assert_allclose(2 * weights, [[0, 0, 1, -1], [-1, 1, 0, 0], [0, 0, -1, 1], [1, -1, 0, 0]])
    for x, y in pairs:
        assert_array_equal(neuron.respond(weights, x * [1, 1, 0, 1], Output.SIGN), y)


def test_delta_rule_worked_example():
    weights = np.array([[3.0, 0, 0], [2, 1, 0], [0, 0, 1]])
    for _ in range(2):
        neuron.delta(weights, np.ones(3), -np.ones(3), Output.SIGN, 0.5)
        assert_array_equal(weights, [[2, -1, -1], [1, 0, -1], [-1, -1, 0]])


def test_competitive_rule_moves_only_the_winner():
    weights = np.array([[0.6, 0.2, 0.2], [0.1, 0.1, 0.8]])
    assert neuron.competitive(weights, np.array([1.0, 1, 0]), 0.5) == 0
    assert_allclose(weights, [[0.55, 0.35, 0.1], [0.1, 0.1, 0.8]])


def test_perceptron():
    weights = np.array([[0.1, 0.1, -0.6]])
    perceptron.train(weights, [[1, 1]], [1], rate=0.6, epochs=1)
    assert_allclose(weights[0, :2], 0.7)
    rules = [0, 0, 0, 1], [0, 1, 1, 1], [0, 1, 1, 0]  # and, or, exclusive or
    assert [perceptron.train(perceptron.network(2), CORNERS, y) for y in rules] == [1, 1, 0]


def test_hopfield_worked_example():
    weights, cue = hopfield.hebb_weights([[1] * 4, [-1] * 4]), [1, 1, -1, -1]
    assert_array_equal(weights, 2 - 2 * np.eye(4))
    assert_array_equal(hopfield.recall(weights, cue)[0], -1)
    assert_array_equal(hopfield.recall(weights, cue, order=[2, 3, 0, 1])[0], 1)
    for sweeps, sign in ((1, -1), (2, 1)):
        state, stable = hopfield.recall(weights, cue, synchronous=True, sweeps=sweeps)
        assert not stable
        assert_array_equal(sign * state, cue)


@given(SEEDS)
def test_hopfield_energy_falls_and_svd_weights_hold_more_than_hebb(seed):
    rng = np.random.default_rng(seed)
    patterns, cue = rng.choice([-1, 1], (20, 40)), rng.choice([-1, 1], 40)
    hebb, svd = hopfield.hebb_weights(patterns), hopfield.svd_weights(patterns)
    state, stable = hopfield.recall(hebb, cue)
    assert stable
    assert hopfield.energy(hebb, state) <= hopfield.energy(hebb, cue)
    kept = [sum((hopfield.recall(w, x)[0] == x).all() for x in patterns) for w in (hebb, svd)]
    assert kept[0] < kept[1] == 20


def test_kohonen_maps_put_their_units_in_order():
    points = np.random.default_rng(0).random((2000, 2))
    chain = np.sort(kohonen.train(points[:, 0], 10)[[0, 4, 5, 9], 0])
    assert_allclose(chain, [0.05, 0.45, 0.55, 0.95], atol=0.05)
    grid = kohonen.train(points, (5, 5)).reshape(5, 5, 2)
    assert max(np.linalg.norm(np.diff(grid, axis=a), axis=2).max() for a in (0, 1)) < 0.3
    circle = np.exp(2j * np.pi * points[:, 0])
    ring = kohonen.train(np.c_[circle.real, circle.imag], 12, ring=True) @ [1, 1j]
    assert_allclose(np.abs(np.angle(ring / np.roll(ring, 1))), np.pi / 6, atol=0.12)


def distribution(weights, temperature=1.0):
    states = np.array(list(product([0, 1], repeat=len(weights))))
    odds = np.exp([-boltzmann.energy(weights, s) / temperature for s in states])
    return odds / odds.sum()


def test_boltzmann_machine_samples_the_boltzmann_distribution():
    weights = np.array([[0.5, -2, 1], [-2, 1, 0.5], [1, 0.5, -1]])
    states = boltzmann.anneal(weights, np.zeros((20_000, 3)), [1.5] * 10, np.random.default_rng(0))
    counts = np.bincount((states @ [4, 2, 1]).astype(int))
    assert_allclose(counts / len(states), distribution(weights, 1.5), atol=0.01)


def test_boltzmann_machine_learns_parity_only_with_hidden_units():
    patterns = np.c_[CORNERS, [0, 1, 1, 0]]
    shares = [
        distribution(boltzmann.train(patterns, hidden, epochs=1000, rate=1.0)).reshape(8, -1)
        for hidden in (0, 4)
    ]
    assert shares[0][[0, 3, 5, 6]].sum() < 0.55
    assert shares[1][[0, 3, 5, 6]].sum() > 0.75


@given(st.integers(0, 80), st.integers(0, 12))
def test_cmac_generalises_in_proportion_to_overlap(level, apart):
    net = cmac.network(0, 100, levels=100, generalisation=8)
    cmac.learn(net, np.array([level + 0.5]), np.ones(1), 1.0)
    assert cmac.forward(net, np.array([level + apart + 0.5]))[0] == max(8 - apart, 0) / 8


@pytest.mark.parametrize("memory", [65_536, 1000])
def test_cmac_learns_a_surface_with_and_without_hashing(memory):
    x = np.random.default_rng(0).uniform(-1, 1, (4000, 2))
    y = np.sin(3 * x[:, :1]) * x[:, 1:]
    net = cmac.network([-1, -1], [1, 1], memory=memory)
    cmac.train(net, x[:3500], y[:3500])
    assert net.hashed == (memory == 1000)
    assert np.std(cmac.predict(net, x[3500:]) - y[3500:]) < (0.7 if net.hashed else 0.1) * y.std()
