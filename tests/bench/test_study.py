"""The benchmark and the command line, as a user runs them."""

import math
import re
import subprocess
import sys
from dataclasses import fields

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from benches import stamps
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from stable_baselines3 import PPO

import nc_agents
import nc_envs
from nc_baselines import Results, Study, evaluate, run_study
from nc_baselines.bench.plan import make_plans
from nc_baselines.bench.records import Section
from nc_baselines.bench.run import TEST_SEEDS
from nc_baselines.bench.study import parse_agent, split, suite

QUICK = {"steps": 1000, "seeds": 1, "episodes": 3, "tuned_pid_steps": 20_000}
SCRIPT = """
import nc_envs
from constants import POLE

def lag(x, u, p):
    return (POLE * x[0] + u[0],)

plant = nc_envs.from_difference(lag, x0=[0], inputs={"u": (-1, 1)}, outputs={"y": (-1, 1)})

def policy(obs):
    return obs[1] - 0.5 * obs[7]
"""


def test_scores_are_those_of_held_out_episodes_and_finished_runs_are_reused(tmp_path):
    results = run_study(Study(["SISO"], ["random", "pid"], **QUICK), tmp_path, workers=0)
    table = pd.read_csv(tmp_path / "episodes.csv")
    alone = nc_agents.make("pid", "SISO").learn("SISO", 1000)
    expected = [row["cost"] for row in evaluate(alone, "SISO", range(TEST_SEEDS, TEST_SEEDS + 3))]
    np.testing.assert_allclose(table.query("agent == 'pid'")["cost"], expected)
    assert list(results.ranking["agent"]) == ["pid", "random"]
    assert results.ranking["relative"].iloc[0] == pytest.approx(
        np.mean(expected) / table["yardstick_cost"].mean()
    )

    before = stamps(tmp_path)
    wider = Study(["nc/SISO-v0"], ["random", "pid", "pid:kd=0"], scenarios="nominal,drift", **QUICK)
    assert len(run_study(wider, tmp_path, workers=0).episodes) == 3 * 2 * 3
    assert before.items() < stamps(tmp_path).items()
    assert len(list(tmp_path.glob("runs/*/run.json"))) == 4


def test_a_users_file_runs_in_workers_and_an_edit_is_never_served_old_results(tmp_path):
    (tmp_path / "mine.py").write_text(SCRIPT)
    line = "bench mine.py:plant --agents mine.py:policy,random --seeds 1 --episodes 2 --tuned-pid-steps 0"

    def policy_cost(pole, workers):
        (tmp_path / "constants.py").write_text(f"POLE = {pole}\n")
        subprocess.run(
            [sys.executable, "-B", "-m", "nc_baselines", *line.split(), "--workers", workers],
            cwd=tmp_path,
            check=True,
        )
        return Results(tmp_path / "results").ranking["cost"].iloc[0]

    assert policy_cost(0.5, "1") < 0.003
    before = stamps(tmp_path / "results")
    assert policy_cost(0.5, "1") < 0.003 and stamps(tmp_path / "results") == before
    assert policy_cost(0.25, "0") > 0.02


@pytest.mark.slow
def test_a_trained_sb3_model_enters_and_names_stay_text(tmp_path):
    model, name = PPO("MlpPolicy", gym.make("nc/SISO-v0"), n_steps=64).learn(64), "=<b>1+1_%$"
    study = Study({name: nc_envs.get_plant("SISO")}, {name: model}, **QUICK)
    results = run_study(study, tmp_path, workers=0)
    env, total = gym.make("nc/SISO-v0"), 0.0
    obs = env.reset(seed=TEST_SEEDS)[0]
    for _ in range(200):
        obs, reward, *_ = env.step(model.predict(obs, deterministic=True)[0])
        total -= reward / 200
    assert results.episodes["cost"][0] == pytest.approx(total)
    assert set(pd.read_csv(tmp_path / "episodes.csv")["plant"]) == {"'" + name}
    page = (tmp_path / "report.html").read_text()
    assert "<b>1+1" not in page and "=&lt;b&gt;1+1_%$" in page and "(pretrained)" in page


def test_an_agent_that_cannot_run_is_recorded_and_the_rest_goes_on(command, tmp_path):
    code, text = command(
        "bench SISO --agents nearest,random,lqr --seeds 1 --tuned-pid-steps 0 --workers 0"
    )
    assert code == 1 and "nearest could not run on SISO" in text and "lqr (oracle)" in text
    assert set(pd.read_csv(tmp_path / "results/episodes.csv")["agent"]) == {"random", "lqr"}
    (tmp_path / "results/report.html").unlink()
    command("report results")
    assert "What could not run" in (tmp_path / "results/report.html").read_text()


def test_tours_are_ranked_against_a_proven_optimum(command, data, tmp_path):
    code, text = command(
        f"bench {data}/tsplib/berlin52.tsp --agents nearest,exact --seeds 1 --workers 0"
    )
    assert code == 0 and "Gap to proven optimum" in text
    assert set(pd.read_csv(tmp_path / "results/episodes.csv")["yardstick_cost"]) == {7542}


def test_train_then_run_draws_a_picture_and_an_animation(command, tmp_path):
    train = "train Arm --agent pid --steps 3000 --out arm.nca"
    assert [command(line)[0] for line in (train, train, train + " --force")] == [0, 2, 0]
    for picture, frames in (("arm.png", 1), ("arm.gif", 30)):
        code, text = command(f"run Arm arm.nca --plot {picture} --set horizon=30")
        assert code == 0 and "Cost 0.0" in text
        assert Image.open(tmp_path / picture).n_frames == frames
    assert command("run Arm arm.nca --show --set horizon=3")[0] == 0
    assert "does not match" in command("run SISO arm.nca")[1]


def test_list_names_every_plant_and_agent(command):
    text = command("list")[1]
    assert all(f"  {name} " in text for name in (*nc_envs.ids(), *nc_agents.names()))
    assert "Soft actor-critic." in text and "Agents" not in command("list plants")[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("bench", "exactly one"),
        ("bench SIS", "Did you mean 'SISO'"),
        ("bench SISO --agents pdi", "Unknown agent"),
        ("bench SISO --agents pid:kp", "name=value"),
        ("bench SISO --agents pid --scenarios windy", "Unknown scenario"),
        ("bench SISO --agents pid --set previw=0", "Did you mean 'preview'"),
        ("bench SISO --seeds 0", "seeds must be"),
        ("bench absent.py:plant --agents pid", "no file absent.py"),
        ("bench --suite deom", "Did you mean 'demo'"),
        ("bench SISO --agents pid --out .", "not from a benchmark"),
        ("bench --study episodes.csv", "not a TOML file"),
        ("run SISO episodes.csv", "not a saved agent"),
        ("bench SISO --steps 1e", "whole numbers"),
        ("bench SISO --timeout 0", "timeout must be"),
        ("bench SISO --agents pid --workers -1", "workers must be"),
        ("bench SISO --agents pid --workers 1 --scheduler inproc://none", "not both"),
        ("bench SISO --agents pid --out episodes.csv", "Not a directory"),
        ("report .", "holds no results"),
    ],
)
def test_bad_input_gets_one_line_and_damages_nothing(command, tmp_path, line, message):
    (tmp_path / "episodes.csv").write_text("my own data")
    code, text = command(line)
    assert code == 2 and message in text and len(text.strip().splitlines()) == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == ["my own data"]


def test_agents_are_written_with_their_settings():
    texts = split("pid, ppo:lr=1e-3:hidden=[8,8],residual:learner=td3")
    assert list(map(parse_agent, texts)) == [
        ("pid", {}),
        ("ppo", {"lr": 0.001, "hidden": [8, 8]}),
        ("residual", {"learner": "td3"}),
    ]


@pytest.mark.parametrize("name", ["demo", "core", "all"])
def test_the_suites_name_only_what_exists(name):
    for study in suite(name):
        assert {parse_agent(agent)[0] for agent in study.agents} <= set(nc_agents.names())
        assert {f"nc/{plant}-v0" for plant in study.plants} <= set(nc_envs.ids())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "does not list its plants"),
        ('plants = ["SISO"]\nagents = ["pi', "not a TOML file"),
        ("# " + "x" * 2**20, "larger than 1 MiB"),
        ("a = " + "[" * 5000, "not a TOML file"),
        ("part = 3", "[[part]]"),
        ('plants = 3\nagents = "pid"', "name them"),
        ('plants = {a = 3}\nagents = "pid"', "must be an id"),
        ('plants = "SISO"\nagents = "pid"\nsteps = []', "at least one of steps"),
        ('plants = "SISO"\nagents = "pid"\nseeds = 1000\ntrials = 1000\nsteps = ' + str([*range(200)]), "100,000 runs"),
        ('plants = "SISO"\nagents = "pid"\noptions = {horizon = 9000000}', "fewer episodes"),
        ('plants = "SISO"\nagents = "pid"\n[[part]]\n[[part]]', "pid is on SISO twice"),
        ('plants = "SISO"\n[[part]]\nagents = "pid"\n[[part]]\nagents = "random"\nepisodes = 2', "own name"),
    ],
    ids=lambda value: value[:20],
)  # fmt: skip
def test_a_bad_study_file_gets_one_line(command, tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    code, said = command("bench --study study.toml")
    assert code == 2 and message in said and len(said.strip().splitlines()) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["study.toml"]


ATOMS = st.sampled_from(
    ["SISO", "pid", "drift", "", "a:b", "\n", "x.py:y", -1, 0, 2, 1e30, math.nan, True]
)
VALUES = (
    ATOMS | st.lists(ATOMS, max_size=2) | st.dictionaries(st.sampled_from(["a", "preview"]), ATOMS)
)


@settings(max_examples=150)
@given(st.sampled_from([key.name for key in fields(Study)]), VALUES | st.lists(VALUES, max_size=2))
def test_any_value_in_a_study_is_planned_or_refused_in_words(key, value):
    try:
        (plan,) = make_plans([Study(**{"plants": "SISO", "agents": "pid", key: value})])[:1]
    except (ValueError, FileNotFoundError) as error:
        assert re.match(
            r"(Unknown|A study|A setting|To give|The|There is no|An agent|')|.* must ", str(error)
        )
    else:
        assert Section.model_validate_json(plan.section({}).model_dump_json()).runs


def test_flags_a_file_and_a_call_mean_the_same(command, tmp_path, no_report):
    (tmp_path / "s.toml").write_text(
        'plants = ["SISO"]\nagents = ["random"]\nsteps = [10, 20]\nseeds = [3, 4]\nepisodes = 2\n'
        'train_on = "mixed"\nscenarios = ["fault"]\ntuned_pid_steps = 0\noptions = {horizon = 9}'
    )
    flags = "SISO --agents random --steps 10,20 --seeds 3,4 --episodes 2 --train-on mixed --scenarios fault"
    assert command(f"bench {flags} --tuned-pid-steps 0 --set horizon=9 --workers 0 --out a")[0] == 0
    assert command("bench --study s.toml --workers 0 --out b")[0] == 0
    study = Study("SISO", "random", (20, 10), range(3, 5), "fault", 2, "mixed", {"horizon": 9}, 0)
    run_study(study, tmp_path / "c", workers=0)
    assert len({(tmp_path / out / "study.json").read_text() for out in "abc"}) == 1


@pytest.mark.slow
@pytest.mark.filterwarnings("error::pandas.errors.PerformanceWarning")
def test_a_plant_with_many_outputs_is_ranked_without_a_warning(tmp_path):
    study = Study(["ROV"], ["random"], steps=0, seeds=1, episodes=2, tuned_pid_steps=0)
    assert run_study(study, tmp_path, workers=0).ranking["iae_6"].item() > 0
