"""Identified models against plants whose answer is known."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter, lsim
from typer.testing import CliRunner

from nc_agents import storage
from nc_agents.excitation import steps
from nc_agents.identification import Online, identify, load_model, shooting, structures
from nc_agents.identification.series import Series, taps_for
from nc_agents.identification.simulators import Committee
from nc_baselines.cli.identify import identify as command

U, FRESH = steps(3200, seed=0)[:, 0], 0.8 * steps(300, seed=1)[:, 0]


def linear(u):
    return 5 + lfilter([0, 0, 0.3, -0.5], [1, -1.2, 0.5], u)


def bent(u):
    return lfilter([0, 0.3], [1, -0.7], u + u**2)


def noise(size, deviation):
    return np.random.default_rng(3).normal(0, deviation, size)


def error(model, plant):
    y = plant(FRESH)
    return np.sqrt(np.mean((model.simulate(FRESH, y[:10]) - y) ** 2)) / y.std()


@given(st.integers(0, 10**6), st.sampled_from(["bp", "hidden signals"]))
def test_derivatives_through_time_agree_with_finite_differences(seed, form):
    rng, whole = np.random.default_rng(seed), np.array([[0, 100]])
    series = Series(U[:100, None], bent(U[:100, None].T).T + noise((100, 1), 0.1), whole)
    model = structures.arx(series, whole, taps_for([1], 2), 2, np.array([[-99.0], [99]]))
    if form != "bp":
        model = structures.state_space(model, series, whole)
    model = structures.with_network(model, series, whole, "bp", (3,), rng)
    point = np.r_[0.1, 0.2, model.weights] + rng.normal(0, 0.03, 2 + len(model.weights))
    runs, way = shooting.Runs(model, series, np.array([[5, 25]])), rng.normal(size=len(point))

    def at(x):
        return model.replace(weights=x[2:]), x[None, :2]

    numeric = (runs.errors(*at(point + 1e-6 * way)) - runs.errors(*at(point - 1e-6 * way))) / 2e-6
    assert_allclose(runs.slopes(*at(point), len(point)) @ way, numeric[..., 0], atol=1e-5)


def test_arx_is_exact_on_several_records_with_missing_outputs():
    inputs = np.split(U, 4)
    outputs = [linear(u) for u in inputs]
    outputs[1][100:140] = np.nan
    model = identify(inputs, outputs, model="arx")
    assert error(model, linear) < 1e-3
    assert_allclose(model.simulate(np.ones(5)), 5 - 0.2 / 0.3, atol=1e-3)


@pytest.mark.slow
def test_auto_recovers_a_noisy_lag_with_dead_time():
    u = steps(800, seed=2, hold=(10, 60))[:, 0]
    fine = np.r_[np.zeros(37), u.repeat(10)][:8000]  # 3.7 samples late
    y = lsim(([2.5], [6, 1]), fine, np.arange(8000) * 0.05, interp=False)[1][::10]
    model = identify(u, 20 + y + noise(800, 0.1), dt=0.5, order=1, hidden=2)
    (lag,) = model.lags
    assert (model.kind, lag.damping) == ("lag", None)
    assert_allclose([lag.gain, lag.lag, lag.delay], [2.5, 6, 1.85], rtol=0.05)


def test_lags_of_two_inputs_and_two_outputs():
    u, t, gains = steps(600, 2, seed=4), np.arange(600.0), np.array([[1, -2], [0.5, 3]])
    paths = [
        lsim(([1], [9, 6 * z, 1]), x, t, interp=False)[1] for z, x in ((0.4, u.T[0]), (1.5, u.T[1]))
    ]
    y = np.transpose(paths) @ gains.T
    model = identify(u, y, model="lag")
    found = [(lag.gain, lag.lag, lag.damping) for lag in model.lags]
    assert_allclose(found, np.c_[gains.ravel(), [3] * 4, [0.4, 1.5] * 2], rtol=0.02)
    assert_allclose(model.simulate(u[300:], y[300:330]), y[300:], atol=0.02)


@pytest.mark.parametrize(
    "kind",
    [
        "narx",
        "narx-dbn",
        "state-space",
        "lstm",
        *(pytest.param(kind, marks=pytest.mark.slow) for kind in ("narx-rbf", "rnn")),
    ],
)
def test_each_network_beats_the_linear_model_and_survives_saving(kind, tmp_path):
    hidden = (6, 6) if kind in ("narx-dbn", "lstm") else (6,)
    settings = {"order": 1 + (kind == "state-space"), "hidden": hidden, "steps": 150, "delay": 1}
    model = identify(U, bent(U) + noise(len(U), 0.01), model=kind, horizon=100, **settings)
    assert error(model, bent) < 0.5 * error(model.linear, bent)
    model.save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert_array_equal(loaded.simulate(FRESH, [0, 0.1]), model.simulate(FRESH, [0, 0.1]))
    if kind in ("narx-rbf", "lstm"):
        u = np.r_[0, FRESH]
        assert_allclose(loaded.as_plant().simulate(u)[:, 0], model.simulate(u), atol=1e-4)


@pytest.mark.slow
def test_a_committee_repeats_with_its_seed_and_is_the_same_as_a_plant():
    y = bent(np.r_[0, 0, U[:298]]) + noise(300, 0.02)
    model, again = (identify(U[:300], y, 0.1, "narx", order=1, delay=3, hidden=3) for _ in "12")
    plant, u = model.as_plant(), np.r_[0, FRESH]
    assert_array_equal(model.simulate(u), again.simulate(u))
    assert_allclose(plant.simulate(u)[:, 0], model.simulate(u), atol=1e-4)
    assert plant.delay == pytest.approx(0.2)
    assert plant.inputs == {"u": (U[:300].min(), U[:300].max())}
    assert plant.covered == {"y": (y.min(), y.max())}


def test_a_blend_of_unlike_models_is_their_mean_in_python_as_a_plant_and_from_a_file(tmp_path):
    y, u = bent(U[:300]), np.r_[0, FRESH]
    one, other = (identify(U[:300], y, model="arx", order=n, delay=4 - n) for n in (1, 2))
    both = Committee.of_parties([one.simulator.members, other.simulator.members * 2])
    replace(one, simulator=both).save(tmp_path / "blend")
    blend, mean = load_model(tmp_path / "blend"), (one.simulate(u) + other.simulate(u)) / 2
    assert_allclose(blend.simulate(u), mean, atol=1e-6)
    assert_allclose(blend.as_plant().simulate(u)[:, 0], mean, atol=1e-4)


def test_feedthrough_is_found_and_measured_before_the_next_input():
    y = lfilter([1, 0.2], [1, -0.5], U[:400])
    model, u = identify(U[:400], y, model="arx"), np.r_[0, FRESH]
    assert_allclose(model.simulate(u), lfilter([1, 0.2], [1, -0.5], u), atol=1e-3)
    assert_allclose(model.as_plant().simulate(u)[1:, 0], model.simulate(u)[:-1], atol=1e-4)


def test_an_inverse_model_finds_the_input():
    def plant(u):
        return lfilter([0, 0, 0.5, 0.2], [1, -0.8], u)

    inverse = identify(U[:500], plant(U[:500]), model="arx", inverse=True)
    assert_allclose(inverse.simulate(plant(FRESH), FRESH[:10])[:-3], FRESH[:-3], atol=1e-3)
    with pytest.raises(ValueError, match="not a plant"):
        inverse.as_plant()


@pytest.mark.parametrize(("rule", "bound"), [("least-squares", 0.01), ("delta", 0.08)])
def test_online_identifier_learns_from_nothing(rule, bound):
    online, y = Online.blank({"u": (-1, 1)}, {"y": (-1, 2)}, order=1, rule=rule), bent(U)
    missed = [online.update(u, after) - after for u, after in zip(U, y[1:], strict=False)]
    assert np.sqrt(np.mean(np.square(missed[-300:]))) < bound
    if rule == "least-squares":
        assert_allclose(online.sensitivity(0.3), 0.3 * (1 + 2 * 0.3), rtol=0.1)


def test_a_fitted_model_follows_a_change_online_and_is_left_as_it_was():
    model = identify(U[:400], linear(U[:400]), model="arx")
    online, y, before = model.online(forgetting=0.95), 2 * linear(FRESH), model.simulate(FRESH)
    missed = [online.update(u, after) - after for u, after in zip(FRESH, y[1:], strict=False)]
    assert np.abs(missed[-20:]).max() < 0.01 < np.abs(missed[5:20]).max()
    assert_array_equal(model.simulate(FRESH), before)


@pytest.mark.parametrize(
    ("u", "y", "options", "message"),
    [
        (np.ones(99), U[:99], {}, "input 'u' is constant"),
        (U[:20], U[:20], {}, "Too few rows"),
        (U[:99], U[:98], {}, "99 rows but y has 98"),
        (np.r_[U[:98], np.nan], U[:99], {}, "nan in row 98"),
        (U, U, {"model": "narks"}, "Did you mean 'narx'"),
        (U, U, {"oder": 2}, "Did you mean 'order'"),
        (U, U, {"dt": 0}, "dt must be"),
    ],
)
def test_bad_input_is_refused(u, y, options, message):
    with pytest.raises(ValueError, match=message):
        identify(u, y, **options)


def test_a_model_whose_weights_do_not_fit_is_refused(tmp_path):
    identify(U[:200], linear(U[:200]), model="arx").save(tmp_path / "m")
    header, arrays = storage.read(tmp_path / "m", "model", 1)
    storage.write(tmp_path / "m", "model", 1, header, arrays | {"0.weights": np.zeros(2)})
    with pytest.raises(ValueError, match="damaged"):
        load_model(tmp_path / "m")


def run(folder, y, *options):
    pd.DataFrame({"u": U[:400], "[b]$\\x$": y}).to_csv(folder / "log.csv", index=False)
    app = typer.Typer()
    app.command()(command)
    words = [
        folder / "log.csv",
        "--input",
        "u",
        "--output",
        2,
        "--model",
        "arx",
        "--out",
        folder / "m",
    ]
    return CliRunner().invoke(app, [*map(str, words), *options], catch_exceptions=False).stdout


def test_the_command_tests_on_rows_that_it_never_saw(tmp_path):
    y = linear(U[:400])
    assert json.loads(run(tmp_path, y, "--json"))["rmse"][0] < 1e-3
    saved = storage.read(tmp_path / "m", "model", 1)
    y[320:] = noise(80, 1)
    text = run(tmp_path, y)
    np.testing.assert_equal(storage.read(tmp_path / "m", "model", 1), saved)
    assert "no better than a constant" in text
    assert "│ [b]$\\x$" in text
    assert (tmp_path / "m.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_does_not_overwrite_the_log(tmp_path):
    with pytest.raises(ValueError, match="is not a model"):
        run(tmp_path, U[:400], "--out", str(tmp_path / "log.csv"))
    assert len(pd.read_csv(tmp_path / "log.csv")) == 400
