from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plants import UNIT, cost, wiggle

import nc_agents
import nc_envs
from nc_agents import storage
from nc_agents.control.law import record
from nc_agents.control.model_based import actor, identifier, jacobian, through_model
from nc_agents.control.twin import model
from nc_agents.control.twin.fitting import fit
from nc_agents.excitation import collect
from nc_agents.experience import Experience
from nc_agents.networks import bp, marquardt

PLANT = "NonMinimumPhase"
NAMES = ["inverse", "imc", "self-tuning", "mrac", "nn-optimal", "nn-mpc"]


@cache
def trained(name):
    return nc_agents.make(name, PLANT).learn(PLANT, 2500)


def random_model(plant, seed=0):
    layout = nc_envs.make(plant).layout
    one = model.blank(layout)
    for i, name in enumerate(("hidden", "readout")):
        one[name] = wiggle(*one[name].shape, size=0.2, seed=seed + i)
    one["seen"] = [[-0.1], [0.1]]
    return layout, one


def test_marquardt_fits_a_network_that_can_be_exact():
    teacher, pupil, x = bp.network([2, 3, 2], seed=1), bp.network([2, 6, 2]), wiggle(200, 2, size=2)
    assert marquardt.train(pupil, x, bp.predict(teacher, x), decay=1e-12, iterations=100) < 1e-7


def test_the_twin_finds_the_plants_step_response_and_the_cost_of_effort():
    experience = Experience(nc_envs.make("SISO", effort=0.2, cap=9), 3000, np.random.default_rng(0))
    twin = fit(collect(experience, 3000), experience.interface.layout, np.random.default_rng(0))
    held = np.array([[-0.5], [0.2], [0.55]])
    found = model.held_responses(twin.model, np.zeros((3, twin.states.shape[1])), held, 8)
    for u, y in zip(held, found.transpose(1, 0, 2), strict=True):
        expected = nc_envs.get_plant("SISO").simulate(np.tile(2 * u, (9, 1)))[1:] / 2
        np.testing.assert_allclose(y, expected, atol=0.06)
    assert twin.model["effort"] == pytest.approx(0.2, rel=0.05)


def test_the_jacobian_of_a_held_input_is_its_finite_difference():
    """On the vehicle, which has three inputs, sensors and an angle. It runs uncompiled."""
    layout, one = random_model("UnderwaterAttitude")
    fields = identifier.memory(model.Shape.of(layout)) | jacobian.memory(layout)
    state = record(fields | {"u": wiggle(3).astype(float)})[None].view(np.recarray)[0]
    state.ahead[:], state.weights[:] = wiggle(len(state.x)), one["readout"][0, :, 0]
    jacobian.hold(one.view(np.recarray)[0], state, 3)
    u = state.u + 1e-6 * np.eye(4, 3)
    y = model.held_responses(one, np.tile(state.ahead, (4, 1)), u, 3)[-1, :, :3]
    np.testing.assert_allclose(state.reached[:3], y[3])
    np.testing.assert_allclose(state.jacobian, (y[:3] - y[3]).T / 1e-6, atol=1e-5)


@given(st.integers(0, 2**32))
def test_mending_solves_its_least_squares_problem(seed):
    slopes, error, last = 0.1 * wiggle(3, 2, seed=seed) + np.eye(3, 2), *wiggle(2, 3, seed=seed + 1)
    fields = {"jacobian": slopes, "error": error.astype(float), "queue": last[None, :2]}
    state = record(fields | {"u": np.zeros(2), "correction": np.zeros(2)})[None].view(np.recarray)[
        0
    ]
    jacobian.mend(record({"rest": np.zeros(2)})[None].view(np.recarray)[0], state, 0.1, 0.2, 0.3)
    expected = np.linalg.solve(
        slopes.T @ slopes + 0.6 * np.eye(2), slopes.T @ error + 0.2 * last[:2]
    )
    np.testing.assert_allclose(state.correction, expected, atol=1e-5)


@pytest.mark.parametrize("plant", [PLANT, "UnderwaterAttitude"])
def test_the_gradient_through_time_is_that_of_the_cost(plant):
    layout, one = random_model(plant)
    shape, outputs = model.Shape.of(layout), len(layout.output_names)
    state = record(identifier.memory(shape) | actor.memory(layout, 5, [4], informed=True))[None]
    weights, direction = wiggle(2, state["net"]["weights"].size, size=0.1).astype(float)
    sizes = [(shape.states,), (shape.signals, 4), (9, outputs), (4, shape.signals)]

    def run(at):
        state["net"]["weights"], each = at, np.empty((1, len(at)))
        batch = through_model.Batch(*(wiggle(1, *size).astype(float) for size in sizes), 5, 0.01)
        arrays = one.view(np.recarray), state.view(np.recarray)
        return through_model.gradients.py_func(*arrays, batch, each)[0], each[0]

    slope = (run(weights + 1e-6 * direction)[0] - run(weights - 1e-6 * direction)[0]) / 2e-6
    assert run(weights)[1] @ direction == pytest.approx(slope, rel=1e-4)


@pytest.mark.parametrize("name", NAMES)
def test_it_controls_a_non_minimum_phase_plant_but_not_without_its_network(name, tmp_path):
    trained(name).save(tmp_path / "agent.nca")
    agent = nc_agents.load(tmp_path / "agent.nca")
    whole = cost(agent, PLANT, 8)
    assert whole < 0.03  # doing nothing costs 0.25
    agent.law.model["readout"] = 0.0
    if "net" in agent.law.networks:
        agent.gains["net"] = 0.0
    assert cost(agent.frozen(), PLANT, 8) > 0.15


@pytest.mark.parametrize("name", ["inverse", "self-tuning", "mrac", "nn-mpc"])
def test_adaptation_removes_the_offset_of_a_weakened_actuator(name):
    env = nc_envs.make(PLANT, reference=[0.6], fault=0.3)
    adapted, frozen = (
        nc_agents.record(a, env).trace["output"][-20:].mean()
        for a in (trained(name), trained(name).frozen())
    )
    assert abs(adapted - 0.6) < 0.5 * abs(frozen - 0.6)


def test_the_policy_network_alone_leaves_no_offset_under_a_fault_that_it_was_trained_on():
    agent = nc_agents.make("nn-optimal", PLANT).learn(nc_envs.make(PLANT, scenario="fault"), 6000)
    episode = nc_agents.record(agent.frozen(), nc_envs.make(PLANT, reference=[0.6], fault=0.3))
    assert episode.trace["output"][-20:].mean() == pytest.approx(0.6, abs=0.015)


def test_the_printed_internal_model_leaves_no_offset():
    env = nc_envs.make(PLANT, reference=[0.6], fault=0.3)
    agent = nc_agents.make("imc", PLANT, anchor=0).learn(PLANT, 2500)
    assert nc_agents.record(agent, env).trace["output"][-20:].mean() == pytest.approx(
        0.6, abs=0.005
    )


def test_the_loop_follows_the_reference_model():
    env = nc_envs.make(PLANT, reference=[0.0] * 50 + [0.7], start=0)
    agent = nc_agents.make("mrac", PLANT, pole=0.85, lead=0).learn(PLANT, 2500)
    y = nc_agents.record(agent, env).trace["output"][50:80, 0]
    np.testing.assert_allclose(y, 0.7 * (1 - 0.85 ** np.arange(1, 31)), atol=0.05)


@pytest.mark.slow
def test_prediction_past_a_dead_time_beats_the_pid():
    plant = nc_envs.from_tf([2], [1, 1], dt=0.3, delay=4.0, **UNIT)
    costs = [
        cost(nc_agents.make(n, plant).learn(plant, 3000), plant) for n in ("self-tuning", "pid")
    ]
    assert costs[0] < 0.9 * costs[1]


def test_a_model_that_explodes_leaves_the_plan_as_it_was(tmp_path):
    trained("nn-mpc").save(tmp_path / "agent.nca")
    agent = nc_agents.load(tmp_path / "agent.nca")
    for growth in np.geomspace(3, 3000, 12):
        agent.law.model["readout"][0, 0, 0, 0] = growth
        assert np.isfinite(nc_agents.record(agent, PLANT).trace["input"]).all()


def test_a_span_that_would_read_past_its_memory_is_refused(tmp_path):
    trained("inverse").save(path := tmp_path / "agent.nca")
    header, arrays = storage.read(path, "agent", 1)
    storage.write(path, "agent", 1, header, arrays | {"span": np.array([99.0])})
    with pytest.raises(ValueError, match="span is out of range"):
        nc_agents.load(path)
