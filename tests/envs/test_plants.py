"""The built-in plants against answers obtained another way."""

import itertools
import math
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from plants import PLANT_IDS, play, wiggle
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

import nc_envs
from nc_envs.plant import bounds
from nc_envs.sources.equation import Parameters

ODE_IDS = [id for id in PLANT_IDS if hasattr(nc_envs.get_plant(id).dynamics, "accuracy")]


def slope(plant, x, u, **params):
    x, u = np.array(x, float), np.array(u, float)
    return np.array(plant.dynamics.f.function(x, u, Parameters(plant.params | params)))


def measure(plant, x):
    measured = plant.dynamics.measure
    y = measured.function(x, Parameters(plant.params)) if measured else x
    return np.array(y)[: len(plant.outputs)]


@pytest.mark.parametrize("id", ODE_IDS)
def test_the_solver_step_has_converged(id):
    plant = nc_envs.get_plant(id)
    (low, high), (y_low, y_high) = bounds(plant.inputs), bounds(plant.outputs)
    u = np.clip(plant.rest + (high - low) * wiggle(8, len(low), size=0.3).repeat(2, 0), low, high)
    x, expected = plant.x0, []
    for held in u:
        expected.append(measure(plant, x))
        solved = solve_ivp(
            lambda _, x, u=held: slope(plant, x, u), (0, plant.dt), x, rtol=1e-8, atol=1e-10
        )
        x = solved.y[:, -1]
    error = plant.error(np.array(expected), plant.simulate(u)) / (y_high - y_low)
    assert np.abs(error).max() < 1e-4  # a twentieth of the sensor noise


def test_third_order_matches_the_published_signals():
    k = np.arange(1000)
    slow, pi = np.sin(2 * np.pi * k / 250), np.pi
    s1 = np.where(k <= 500, slow, 0.8 * slow + 0.2 * np.sin(2 * pi * k / 25))
    mixed = 0.3 * np.sin(pi * k / 25) + 0.1 * np.sin(pi * k / 32) + 0.6 * np.sin(pi * k / 10)
    s2 = np.select([k < 250, k < 500, k < 750], [np.sin(pi * k / 25), 1, -1], mixed)
    y1, y2 = (
        nc_envs.get_plant("ThirdOrder").simulate(s)[[100, 499, 749, 800], 0] for s in (s1, s2)
    )
    np.testing.assert_allclose(y1, [0.41814, -0.04916, -0.12482, 0.48933], atol=1e-5)
    np.testing.assert_allclose(y2, [-0.10879, 0.56367, -0.99361, -0.17627], atol=1e-5)


def test_the_other_difference_plants_match_known_values():
    u = wiggle(30)
    linear = lfilter([0, 0.1, 0.632], [1, -0.368, -0.26], u)
    np.testing.assert_allclose(
        nc_envs.get_plant("NonMinimumPhase").simulate(u)[:, 0], linear, atol=1e-7
    )
    for y in (0, 0.5, 2):
        assert slope(nc_envs.get_plant("SecondOrder"), [y, y], [0])[0] == pytest.approx(y)
    assert slope(nc_envs.get_plant("MIMO"), [1, 2], [0.1, 0.2]) == pytest.approx([0.3, 0.6])
    varying = nc_envs.get_plant("TimeVarying").simulate([1, 0, 0])[:, 0]
    assert varying == pytest.approx([0, 1, 0.6 * (1 - 0.8 * math.exp(-0.2))])


@pytest.mark.parametrize(
    ("name", "u", "y"),
    [
        ("CSTR", [300], [0.87725]),
        ("QuadTank", [3, 3], [12.263, 12.783]),
        ("QuadTankNMP", [3.15, 3.15], [12.442, 13.167]),
        ("Arm", [5], [math.asin(0.5)]),
    ],
)
def test_published_equilibria(name, u, y):
    np.testing.assert_allclose(nc_envs.get_plant(name).simulate([u] * 400)[-1], y, rtol=1e-4)


def test_the_pendulum_falls_at_its_linear_rate():
    rate = slope(nc_envs.get_plant("InvertedPendulum"), [1e-6, 0], [0])[1] / 1e-6
    assert rate == pytest.approx(9.8 / (0.5 * (4 / 3 - 0.1 / 1.1)))


def test_an_overheated_reactor_fails_its_episode():
    assert len(play(gym.make("nc/CSTR-v0", spread=0), [[1.0]] * 200)[1]) < 200


@pytest.mark.parametrize("id", [id for id in PLANT_IDS if "V-v0" not in id and "water" not in id])
def test_every_set_point_can_be_held_at_every_corner_of_the_parameters(id):
    plant = nc_envs.get_plant(id)
    varied = [name for name in plant.numbers if name not in plant.fixed]
    (low, high), ny = bounds(plant.inputs), len(plant.outputs)
    for factors in itertools.product((0.9, 1.1), repeat=len(varied)):
        params = {name: plant.params[name] * f for name, f in zip(varied, factors, strict=True)}
        for target in itertools.product(*plant.outputs.values()):

            def imbalance(z, params=params, target=target):
                x = np.append(target, z[len(low) :])
                change = slope(plant, x, z[: len(low)], **params) - (id not in ODE_IDS) * x
                return change[:1] if "Varying" in id else change

            free = np.full(len(plant.x0) - ny, np.inf)
            limits = (
                np.append(low, 0 * plant.x0[ny:] if "Tank" in id else -free),
                np.append(high, free),
            )
            guesses = (np.append(low + share * (high - low), plant.x0[ny:]) for share in (0.7, 0.3))
            assert any(least_squares(imbalance, z, bounds=limits).cost < 1e-10 for z in guesses)


def test_remus_accelerations(data):
    plant = nc_envs.get_plant("AUV")
    for row in pd.read_csv(data / "vehicles/remus100_accel_points.csv").to_numpy():
        np.testing.assert_allclose(
            slope(plant, [0, 0, 0, *row[:12]], [0] * 3)[6:12], row[12:], 0, 1e-8
        )


@pytest.mark.parametrize("name", ["straight", "turn", "dive"])
def test_remus_trajectories(data, name):
    log = pd.read_csv(data / f"vehicles/remus100_{name}.csv")
    plant = nc_envs.get_plant("AUV").replace(x0=np.zeros(15), start=None)
    y = plant.simulate(log[["dr_cmd", "ds_cmd", "n_cmd"]])
    error = np.abs(plant.error(log[["z", "psi", "u"]].to_numpy(), y)).max(axis=0)
    assert np.all(error < [0.05, 0.004, 0.012])  # the reference's own integration error


@pytest.mark.parametrize(
    ("name", "wrench"), [("free_tilt", [0] * 6), ("wrench", [15, -8, 4, 0.3, -0.2, 0.6])]
)
def test_bluerov_trajectories(data, name, wrench):
    log = pd.read_csv(data / f"vehicles/bluerov2_{name}.csv").to_numpy()
    attitude = Rotation.from_euler("xyz", log[0, 4:7]).as_quat(scalar_first=True)
    rov = nc_envs.get_plant("ROV")
    x0 = [0, 0, 0, *attitude, *[0] * 6, *wrench]  # the reference has no thruster lag
    y = rov.replace(x0=x0, start=None).simulate([wrench] * 201)
    assert np.abs(rov.error(log[::2, 1:7], y[::5])).max() < 1e-4


def test_the_attitude_plant_is_the_vehicle_held_in_place():
    rng, rov, attitude = (
        np.random.default_rng(0),
        *map(nc_envs.get_plant, ("ROV", "UnderwaterAttitude")),
    )
    x, u, stress = (
        rng.normal(size=10),
        rng.normal(size=3) * 20,
        {"current_east": 0.4, "thruster5": 0},
    )
    whole = slope(
        rov, [0, 0, 0, *x[:4], 0, 0, 0, *x[4:7], 0, 0, 0, *x[7:]], [0, 0, 0, *u], **stress
    )
    np.testing.assert_allclose(slope(attitude, x, u, **stress), whole[np.r_[3:7, 10:13, 16:19]])


def test_thrusters_saturate_at_the_published_torques_and_one_can_die():
    plant = nc_envs.get_plant("UnderwaterAttitude")

    def delivered(u, **params):
        return slope(plant, plant.x0, u, **params)[7:] * plant.params["lag"]

    np.testing.assert_allclose(
        np.diag([delivered(u) for u in 1e3 * np.eye(3)]), [26.5, 14.6, 23], atol=0.05
    )
    np.testing.assert_allclose(delivered([1, 2, 3]), [1, 2, 3])
    assert delivered([0, 0, 4], thruster1=0)[2] == pytest.approx(3)


@pytest.mark.parametrize("name", ["ROV", "AUV", "UnderwaterAttitude"])
def test_a_vehicles_disturbance_is_a_current(name):
    envs = gym.make_vec(
        f"nc/{name}-v0", 8, scenario=replace(nc_envs.SCENARIOS["disturbance"], spread=0)
    )
    play(envs, np.tile(envs.layout.rest, (70, 8, 1)))
    rows = envs.batch.rows
    assert not rows["load"].any()
    assert 0.1 < np.abs(rows["params"][:, -2:]).max() <= 0.45
