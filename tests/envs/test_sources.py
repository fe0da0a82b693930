"""The user's own plant, by every way in."""

import gc
import math
import pickle

import control
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core import event
from plants import TANK, UNIT, play, tank, wiggle
from scipy import signal, special
from scipy.integrate import solve_ivp

import nc_envs

GAIN = 1.0


def saturating(value):
    return GAIN * math.tanh(value)


def ordinary(x, u, p):
    position, speed = x
    if position > 10:
        return 0, 0.0
    return speed, saturating(u[0]) - position - math.sqrt(p["damping"]) * speed


def reference(f, x0, u, dt, **options):
    x, rows = np.array(x0, float), []
    for held in u:
        rows.append(x[0])
        x = solve_ivp(
            lambda _, x, u=held: f(x, [u]), (0, dt), x, rtol=1e-10, atol=1e-14, **options
        ).y[:, -1]
    return np.array(rows)


def test_ordinary_python_compiles_and_keeps_the_constants_it_was_built_with(monkeypatch, caplog):
    options = {"dt": 0.3, "x0": [0, 0], "params": {"damping": 2}, **UNIT}
    first, u = nc_envs.from_ode(ordinary, **options), wiggle(20).astype(float)
    expected = reference(lambda x, u: ordinary(x, u, {"damping": 2}), [0, 0], u, 0.3)
    monkeypatch.setitem(globals(), "GAIN", 2.0)
    second = pickle.loads(pickle.dumps(nc_envs.from_ode(ordinary, **options)))
    np.testing.assert_allclose(first.simulate(u)[:, 0], expected, atol=1e-7)
    np.testing.assert_allclose(second.simulate(u)[:, 0], 2 * expected, atol=1e-7)
    assert not caplog.records and gc.isenabled()


def test_equations_that_use_a_lazy_import_compile_and_travel(caplog):
    module = {"__name__": "lazy_plant"}
    exec(
        "lazy from math import tanh\ndef step(x, u, p): return tanh(u[0]) if u[0] else 0.0", module
    )
    plant = nc_envs.from_difference(module["step"], x0=[0], **UNIT)
    u = wiggle(20).astype(float)
    y = pickle.loads(pickle.dumps(plant)).simulate(u)[:, 0]
    np.testing.assert_allclose(y[1:20], np.tanh(u.ravel()[:19]), atol=1e-12)
    assert not caplog.records


def test_arrays_in_and_out_with_matrices_as_parameters():
    a = np.array([[0.5, 0.1], [0.0, 0.9]])

    def step(x, u, p):
        x[0] *= 1.0  # writing to its arguments is allowed
        return p.A @ x + u[0]

    plant = nc_envs.from_difference(
        step, x0=[0, 0], params={"A": a}, measure=lambda x, p: x[1], **UNIT
    )
    assert plant.dynamics.compiles(plant.params, plant.sizes)
    with event.install_recorder("numba:compile") as compilations:
        plant.dynamics.build(plant.params, plant.sizes)
    assert not compilations.buffer  # the trial compilation is the one that is used
    np.testing.assert_allclose(plant.simulate([1, 0, 0])[:, 0], [0, 1, 0.9])


@pytest.mark.slow
def test_a_function_that_calls_scipy_gives_the_same_episode_with_a_notice(caplog):
    def with_scipy(x, u, p):
        return [tank(x, u, p)[0] * special.erf(100.0)]

    compiled, interpreted = (nc_envs.from_ode(f, delay=1.3, **TANK) for f in (tank, with_scipy))
    actions = np.vstack([-np.ones((60, 1)), wiggle(20, 1)])  # it runs dry, and fills again
    runs = [
        play(nc_envs.make(plant, scenario="mixed"), actions) for plant in (compiled, interpreted)
    ]
    np.testing.assert_allclose(runs[0][2]["output"], runs[1][2]["output"], atol=1e-9)
    assert len(runs[0][1]) == 80
    assert [record.message.count("with_scipy") for record in caplog.records] == [1]
    t = 0.5 * np.arange(60)
    drained = np.maximum(1 - 0.075 * t, 0) ** 2
    np.testing.assert_allclose(compiled.simulate(np.zeros(60))[:, 0], drained, atol=1e-6)


def hard(x, u, p):
    """Robertson's reactions, a stiff relaxation oscillator, dry friction, or an explosion."""
    if p.case == 0:
        return (
            1e4 * x[1] * x[2] - 0.04 * x[0],
            0.04 * x[0] - 1e4 * x[1] * x[2] - 3e7 * x[1] ** 2,
            3e7 * x[1] ** 2,
        )
    if p.case == 1:
        return x[1], 1e4 * ((1 - x[0] ** 2) * x[1] - x[0] + u[0]), 0.0
    if p.case == 2:
        return x[1], u[0] - 0.5 * np.sign(x[1]), 0.0
    return x[0] ** 2, 0.0, 0.0


@pytest.fixture(scope="module")
def hard_plant():
    return nc_envs.from_ode(hard, dt=1.0, x0=[1, 0, 0], params={"case": 0}, **UNIT)


@pytest.mark.parametrize("case", [0, 1])
def test_a_stiff_plant_is_right_by_default(hard_plant, case):
    plant, u = hard_plant.replace(params={"case": case}, x0=[1 + case, 0, 0]), np.zeros(5)
    p = type("P", (), {"case": case})
    expected = reference(lambda x, u: hard(x, u, p), plant.x0, u, 1.0, method="LSODA")
    np.testing.assert_allclose(plant.simulate(u)[:, 0], expected, rtol=1e-4)


def test_dry_friction_sticks_and_slips(hard_plant):
    y = hard_plant.replace(params={"case": 2}).simulate([0.3, 1, 0, 0.3, 0.3, 0])[:, 0]
    np.testing.assert_allclose(y, [1, 1, 1.25, 1.5, 1.5, 1.5], atol=2e-3)


def test_an_explosion_is_refused_with_its_row(hard_plant):
    with pytest.raises(ValueError, match="no finite output at row 2"):
        hard_plant.replace(params={"case": 3}, x0=[0.7, 0, 0]).simulate(np.zeros(4))


def lag(x, u, p):
    return u - x


@pytest.mark.parametrize(
    "build",
    [
        lambda **options: nc_envs.from_tf([1], [1, 1], **options),
        lambda **options: nc_envs.from_control(control.ss(-1, 1, 1, 0), **options),
        lambda **options: nc_envs.from_ode(lag, x0=[0], tolerance=1e-10, solver="stiff", **options),
    ],
)
def test_a_fractional_dead_time_is_exact(build):
    y = build(dt=0.3, delay=4.0, **UNIT).simulate(np.ones(40))[:, 0]
    np.testing.assert_allclose(y, 1 - np.exp(-np.maximum(0.3 * np.arange(40) - 4, 0)), 0, 1e-9)


def test_the_env_delays_as_simulate_does_and_shows_the_inputs_on_their_way():
    plant = nc_envs.from_tf([1], [1, 1], dt=0.3, delay=4.0, **UNIT)
    env = nc_envs.make(plant)
    signals = play(env, wiggle(50, 1))[2]
    np.testing.assert_allclose(
        signals["output"][:-1], plant.simulate(signals["input"][1:]), atol=1e-12
    )
    assert env.layout.past_inputs >= 14


@given(st.integers(0, 2**32), st.integers(0, 20))
def test_any_second_order_system_matches_a_finer_grid(seed, tenths):
    rng = np.random.default_rng(seed)
    num, den, u = rng.normal(size=2), [1, *rng.uniform(0.1, 3, 2)], rng.uniform(-1, 1, 15)
    fine = np.append(np.zeros(tenths), u.repeat(10))[:150]
    expected = signal.lsim((num, den), fine, 0.05 * np.arange(150), interp=False)[1][::10]
    plant = nc_envs.from_tf(num, den, dt=0.5, delay=0.05 * tenths, **UNIT)
    np.testing.assert_allclose(plant.simulate(u)[:, 0], expected, atol=1e-9)


def test_mimo_discrete_and_direct_systems_match_python_control():
    ranges = {"inputs": {"a": (-1, 1), "b": (-1, 1)}, "outputs": {"c": (-1, 1), "d": (-1, 1)}}
    system = control.tf([[[1], [2]], [[0], [1, 3]]], [[[1, 1], [3, 1]], [[1], [1, 2, 1]]])
    u = wiggle(20, 2).astype(float)

    def part(i, j):
        return control.forced_response(control.c2d(system[i, j], 0.2), U=u[:, j]).outputs

    y = nc_envs.from_control(system, dt=0.2, **ranges).simulate(u)
    np.testing.assert_allclose(y.T, [part(0, 0) + part(0, 1), part(1, 1)], atol=1e-9)
    sampled = nc_envs.from_control(control.c2d(system[0, 1], 0.2), **UNIT)
    np.testing.assert_allclose(sampled.simulate(u[:, 1])[:, 0], part(0, 1), atol=1e-9)
    lead = nc_envs.from_tf([2, 1], [1, 1], dt=0.2, **UNIT).simulate(np.ones(4))[:, 0]
    np.testing.assert_allclose(lead, [0, *(1 + np.exp(-0.2 * np.arange(1, 4)))])


def test_a_nonlinear_python_control_system():
    system = control.nlsys(
        lambda t, x, u, p: u - p["a"] * x**3,
        lambda t, x, u, p: 2 * x,
        inputs=1,
        outputs=1,
        states=1,
        params={"a": 3.0},
    )
    y = nc_envs.from_control(system, dt=0.1, x0=[1], **UNIT).simulate(np.zeros(5))[:, 0]
    np.testing.assert_allclose(y, 2 / np.sqrt(1 + 0.6 * np.arange(5)), rtol=1e-6)


@pytest.mark.parametrize(
    ("f", "change", "message"),
    [
        (lambda x, u, p: (0.0, 0.0), {}, "returned 2 values.*length must be 1"),
        (lambda x, u, p: (np.sqrt(-x[0]),), {}, "NaN"),
        (lambda x, u, p: (p.aera,), {}, "Unknown parameter 'aera'. Did you mean 'area'"),
        (lambda x, u, p: (x[1],), {}, "IndexError"),
        (tank, {"inputs": {"pump": (1, 0)}}, "'pump' are reversed"),
        (tank, {"outputs": {"a": (0, 1), "b": (0, 1)}}, "give measure"),
        (tank, {"dt": 0}, "dt must be positive"),
        (tank, {"delay": -1}, "delay"),
        (tank, {"x0": [math.nan]}, "x0"),
        (tank, {"params": {"area": "big"}}, "'area' must be a finite number"),
        (tank, {"safety": {"levle": (0, 4)}}, "Did you mean 'level'"),
        (tank, {"u0": [2]}, "outside the input limits"),
    ],
)
def test_a_mistake_is_named_when_the_plant_is_built(f, change, message):
    with pytest.raises(ValueError, match=message):
        nc_envs.from_ode(f, **TANK | change)


def test_other_ways_in_refuse_what_they_cannot_do():
    with pytest.raises(ValueError, match="multiple of dt"):
        nc_envs.from_difference(tank, delay=0.7, **TANK)
    with pytest.raises(ValueError, match="improper"):
        nc_envs.from_tf([1, 0, 0], [1, 1], dt=1, **UNIT)
    with pytest.raises(ValueError, match="directly on its inputs"):
        direct = control.nlsys(
            lambda t, x, u, p: -x, lambda t, x, u, p: u, inputs=1, outputs=1, states=1
        )
        nc_envs.from_control(direct, dt=1, **UNIT)
