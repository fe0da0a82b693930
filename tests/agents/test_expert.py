import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plants import cost, observations, wiggle

import nc_agents
import nc_envs
from nc_agents.control.expert.rules import FACTS

PLANT = "NonMinimumPhase"
LEVELS = {"large": 0.6, "medium": 0.2, "small": 0.05}
RULES = ["medium: kp=2", "Growing and not small: kp = 3, ki=0", "large and positive: kp=0 push=0.4"]
conditions = st.dictionaries(st.sampled_from(FACTS), st.booleans(), min_size=1)


@given(st.integers(0, 2**32))
def test_a_users_rules_act_as_written_and_the_later_one_wins(seed):
    loop = nc_agents.Standalone("expert-pid", kp=0.5, ki=0.1, rules=RULES, **LEVELS)
    last = total = 0.0
    for e in wiggle(30, size=1, seed=seed).tolist():
        kp, ki, push = (2 if abs(e) > 0.2 else 1), 1, 0.0
        if e * (e - last) > 0 and abs(e) >= 0.05:
            kp, ki = 3, 0
        if e > 0.6:
            kp, push = 0, 0.4
        last, total = e, total + 0.1 * ki * e
        assert loop(e, 0.0) == pytest.approx(0.5 * kp * e + total + push, abs=1e-6)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("larg: kp=2", "Did you mean 'large'"),
        ("large: kq=2", "Unknown conclusion 'kq'"),
        ("large kp=2", "write it as"),
        ("large: kp=much", "much"),
        ("large: kp=inf", "finite"),
        ("large and not large: kp=2", "both true and false"),
    ],
)
def test_a_bad_rule_is_named(rule, message):
    with pytest.raises(ValueError, match=f"In the rule '{rule}': .*{message}"):
        nc_agents.make("expert-pid", PLANT, rules=[rule])


@given(st.lists(conditions, min_size=1, max_size=4))
def test_the_perceptron_matches_any_rule_base(tests):
    rules = [
        " and ".join("not " * (not v) + f for f, v in test.items()) + ": kp=2" for test in tests
    ]
    matcher = nc_agents.make("nn-expert-matching", PLANT, rules=rules).law.blank["matcher"]
    for facts in itertools.product((False, True), repeat=len(FACTS)):
        expected = [all(facts[FACTS.index(f)] == v for f, v in test.items()) for test in tests]
        assert list(matcher @ [*np.where(facts, 1, -1), 1] > 0) == expected


def test_without_its_perceptron_the_matching_expert_loses_its_rules():
    rules = ["not medium: kp=0", "medium: ki=30", "not medium: ki=30"]
    agent = nc_agents.make("nn-expert-matching", PLANT, kp=0.3, ki=0.005, rules=rules)
    whole = cost(agent, PLANT)
    agent.law.blank["matcher"] = np.eye(1, len(FACTS) + 1, len(FACTS)) * -1.0
    assert cost(agent, PLANT) > 2 * whole


def test_the_layered_expert_speaks_once_a_period():
    agent = nc_agents.make("nn-expert-layered", PLANT, kp=0.3, ki=0.1, period=7)
    changes = np.diff(nc_agents.record(agent, PLANT).signals["verdict"], axis=0).any(axis=1)
    assert set((np.flatnonzero(changes) + 1) % 7) == {0}


def test_the_second_expert_overrules_a_wild_network_and_the_first_teaches_it():
    agent = nc_agents.make("nn-expert-staged", PLANT, kp=0.2, ki=0.1, leeway=0.1, rate=0.5)
    agent.gains["net"][0, -1] = 0.7
    obs = observations(agent.layout, np.zeros(40), np.zeros(40))
    u = [agent.act(one)[0] for one in obs]
    assert max(u) == pytest.approx(0.1) and abs(agent.signals()["overruled"]) < 0.05


def test_the_monitor_hands_over_falls_back_and_hands_over_again_without_a_jump():
    env = nc_envs.make(PLANT, reference=[0.6], fault=0.3, horizon=450, start=0, noise=0.0005)
    agent = nc_agents.make("nn-expert", env, kp=0.2, ki=0.1, rules=["large: ki=1"])
    episode = nc_agents.record(agent, env, seed=1)
    modes, u, y = (
        episode.signals["mode"][:, 0],
        episode.trace["input"][:, 0],
        episode.trace["output"],
    )
    assert [mode for mode, _ in itertools.groupby(modes)] == [0, 1, 2, 0, 1, 2]
    switches = np.flatnonzero(np.diff(modes)) + 1
    assert switches[1] < 150 <= switches[2]  # the fault comes in the middle third
    assert np.abs(u[switches + 1] - u[switches]).max() < 0.04 < np.ptp(u[100:]) / 2
    assert y[-1] == pytest.approx(0.6, abs=0.02)
    assert not nc_agents.record(agent.frozen(), env, seed=1).signals["mode"][5:].any()
