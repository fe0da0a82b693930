import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plants import cost, observations, wiggle

import nc_agents
from nc_agents.control.fuzzy import engine
from nc_agents.control.fuzzy.fuzzy_pd import TABLE
from nc_agents.control.fuzzy.fuzzy_pid import KD_TABLE, KI_TABLE, KP_TABLE

PLANT = "NonMinimumPhase"
tables = st.lists(st.lists(st.integers(-3, 3), min_size=7, max_size=7), min_size=7, max_size=7)
points = st.floats(-3, 3)


@given(tables, points, points)
def test_the_engine_agrees_with_scikit_fuzzy(table, error, change):
    fuzz = pytest.importorskip("skfuzzy")
    x = np.linspace(-3, 3, 601)
    corners = [(-3, -2, 0), (-3, -1, 1), (-2, 0, 2), (-1, 1, 3), (0, 2, 3)]
    sets = [fuzz.zmf(x, -3, -1), *(fuzz.trimf(x, abc) for abc in corners), fuzz.smf(x, 1, 3)]
    rows, columns = ([fuzz.interp_membership(x, s, v) for s in sets] for v in (error, change))
    cuts = [
        np.minimum(min(rows[i], columns[j]), sets[table[i][j] + 3]) for i, j in np.ndindex(7, 7)
    ]
    expected = fuzz.defuzz(x, np.max(cuts, axis=0), "centroid")
    assert engine.infer(table, error, change) == pytest.approx(expected, abs=0.01)


def test_the_default_table_is_odd_and_rises_with_both_inputs():
    error, change = wiggle(2, 100, size=3)
    np.testing.assert_allclose(
        engine.infer(TABLE, error, change), -engine.infer(TABLE, -error, -change), atol=1e-9
    )
    assert TABLE[0] == (-3, -3, -2, -2, -1, -1, 0) and TABLE[3] == (-2, -1, -1, 0, 1, 1, 2)


def test_the_printed_fuzzy_pid_corrects_its_gains_from_the_three_tables():
    spans = {
        "error_span": 3.0,
        "change_span": 3.0,
        "kp_range": 0.3,
        "ki_range": 0.06,
        "kd_range": 3.0,
    }
    loop = nc_agents.Standalone("fuzzy-pid", kp=0.4, ki=0, kd=1, guarded=False, **spans)
    loop(0.5, 0.0), loop(1.7, 0.0)
    corrections = [engine.infer(table, 1.7, 1.2) for table in (KP_TABLE, KI_TABLE, KD_TABLE)]
    expected = np.add([0.4, 0, 1], np.multiply(corrections, [0.1, 0.02, 1]))
    np.testing.assert_allclose(loop.state["pid"], expected, atol=1e-6)


@given(st.integers(0, 2**32))
def test_the_guarded_fuzzy_pid_treats_both_directions_alike(seed):
    agent = nc_agents.make("fuzzy-pid", PLANT, kp=0.4, ki=0.1, kd=0.2, kp_range=2.0)
    r, y = wiggle(2, 10, seed=seed)
    both = np.stack([observations(agent.layout, s * r, s * y) for s in (1, -1)], axis=1)
    for obs in both:
        up, down = agent.act(obs)
        assert up == pytest.approx(-down, abs=1e-6) and agent.signals()["pid"].min() >= 0


@pytest.mark.parametrize(
    "name", ["fuzzy", "nn-fuzzy-membership", "nn-fuzzy-rules", "nn-fuzzy-scaling"]
)
def test_a_users_table_decides_the_command(name):
    """It is the default table turned upside down, by name."""
    table = [[engine.LABELS[3 - label].lower() for label in row] for row in TABLE]
    agent = nc_agents.make(name, PLANT, kp=1, ki=0, table=table, error_span=1, output_span=0.45)
    errors = np.linspace(-0.8, 0.8, 9)
    u = agent.act(observations(agent.layout, errors, 0 * errors))[:, 0]
    np.testing.assert_allclose(u / 0.3, -engine.infer(TABLE, 3 * errors, 0), atol=0.45)


@pytest.mark.parametrize("name", ["nn-fuzzy-membership", "nn-fuzzy-rules"])
def test_without_its_network_no_rule_is_left(name):
    agent = nc_agents.make(name, PLANT, kp=2.0, ki=0, adapt=False)
    whole = cost(agent, PLANT)
    agent.gains["net"] = 0.0
    assert cost(agent, PLANT) > 1.3 * whole


@pytest.mark.parametrize(
    ("table", "message"), [([[0] * 7] * 6, "7 rows of 7"), ([["PX"] * 7] * 7, "Unknown label 'PX'")]
)
def test_a_bad_table_is_named(table, message):
    with pytest.raises(ValueError, match=message):
        nc_agents.make("fuzzy", PLANT, table=table)
