"""Runs that survive: resuming, mishaps, trials, and the same numbers wherever they are done."""

import errno
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import psutil
import pytest
from benches import SHORT, Constant, costs, stamps

import nc_agents
import nc_envs
from nc_baselines import Results, Study, evaluate, run_study
from nc_baselines.bench import identity, store
from nc_baselines.bench.run import TEST_SEEDS, TRIAL_SEEDS
from nc_envs import digest

pytestmark = pytest.mark.usefixtures("no_report", "constant")
STUDY = Study(["SISO"], ["constant", "random"], 2000, 2, "nominal,drift", 3, "nominal", SHORT, 0)
SCRIPT = """
import signal
import nc_agents
from benches import Constant
from nc_baselines import Results, cli

nc_agents.register("constant", Constant)
Results.write = lambda self: None
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
cli.main()
"""


def changed(before, after):
    return sorted(path.name.partition("-")[0] for path in after if after[path] != before.get(path))


def test_only_what_is_missing_or_damaged_is_done_again(tmp_path):
    first = run_study(STUDY, tmp_path, workers=0)
    expected, runs = costs(first), first.problems[0].runs
    (tmp_path / "runs" / runs[0].files["drift"]).unlink()
    (tmp_path / "runs" / runs[2].files["nominal"]).write_text('{"format": 2, "colu')
    before = stamps(tmp_path)
    assert costs(run_study(STUDY, tmp_path, workers=0)).equals(expected)
    assert changed(before, stamps(tmp_path)) == ["scores", "scores", "trace", "trace"]

    (tmp_path / "runs" / runs[3].files["drift"]).unlink()
    (tmp_path / "runs" / runs[3].key / "agent.nca").write_bytes(b"")
    before = stamps(tmp_path)
    assert costs(run_study(STUDY, tmp_path, workers=0)).equals(expected)
    assert changed(before, stamps(tmp_path)) == ["agent.nca", "run.json", "scores", "trace"]

    before = stamps(tmp_path)
    run_study(replace(STUDY, seeds=3), tmp_path, workers=0)
    assert changed(before, stamps(tmp_path)).count("run.json") == 2
    before = stamps(tmp_path)
    run_study(replace(STUDY, options=SHORT | {"effort": 0.02}), tmp_path, workers=0)
    assert changed(before, stamps(tmp_path)).count("run.json") == 4


def test_a_full_disk_stops_the_study_and_the_same_call_resumes(tmp_path, monkeypatch):
    written, write = [], store.write_whole

    def fill(path, content):
        if len(written) == 7:
            raise OSError(errno.ENOSPC, "No space left on device")
        written.append(write(path, content))

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(store, "write_whole", fill)
        run_study(STUDY, tmp_path / "cut", workers=0)
    assert {reason[:19] for *_, reason in Results(tmp_path / "cut").errors} == {
        "It has not finished"
    }
    before, resumed = stamps(tmp_path / "cut"), run_study(STUDY, tmp_path / "cut", workers=0)
    assert costs(resumed).equals(costs(run_study(STUDY, tmp_path / "whole", workers=0)))
    assert before.items() < stamps(tmp_path / "cut").items() and not resumed.errors


def test_crashes_hangs_and_deaths_are_recorded_and_workers_change_no_number(tmp_path):
    mishaps = [f"constant:mishap={kind}" for kind in ("raise", "die", "hang")]
    parts = [STUDY, replace(STUDY, agents=mishaps, seeds=1, timeout=2)]
    results = run_study(parts, tmp_path / "two", workers=2)
    assert [reason for *_, reason in results.errors] == [
        "ZeroDivisionError: division by zero",
        "Its process died, with exit code 9.",
        "It was stopped after 2 s: allow more with --timeout.",
    ]
    assert costs(results).equals(costs(run_study(STUDY, tmp_path / "none", workers=0)))
    assert not [one for one in psutil.Process().children() if "LokyProcess" in str(one.cmdline())]


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_command_leaves_no_process_and_a_waiting_one_carries_on(tmp_path, blow):
    late = f"constant:mishap=hang:unless={tmp_path}/go"
    line = f"bench SISO --agents constant,{late} --seeds 1 --tuned-pid-steps 0 --workers 1 --out {tmp_path}"
    paths = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    first = subprocess.Popen(
        [sys.executable, "-c", SCRIPT, *line.split()],
        env=os.environ | {"PYTHONPATH": paths},
        stderr=subprocess.PIPE,
        text=True,
    )
    study = Study(["SISO"], ["constant", late], seeds=1, tuned_pid_steps=0)
    try:
        while not list(tmp_path.glob("runs/*/run.json")):
            assert first.poll() is None
            time.sleep(0.05)
        children = psutil.Process(first.pid).children()
        with ThreadPoolExecutor(1) as thread:
            second = thread.submit(run_study, study, tmp_path, workers=0)
            assert not wait([second], timeout=0.5).done
            before = stamps(tmp_path)
            first.send_signal(blow)
            (tmp_path / "go").touch()
            results = second.result()
    finally:
        first.send_signal(blow)
    assert "Traceback" not in first.communicate(timeout=20)[1] and first.returncode
    assert not results.errors and len(results.episodes) == 64
    assert before.items() < stamps(tmp_path).items()
    alive = psutil.wait_procs(children, timeout=0.2)[1]
    assert children and all(one.status() == psutil.STATUS_ZOMBIE for one in alive)


@pytest.mark.slow
def test_a_cluster_needs_no_shared_disk_for_a_users_plant(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    (tmp_path / "laws_of_mine.py").write_text("def gain(obs):\n    return [obs[1] - obs[7] / 2]\n")
    (tmp_path / "mine.py").write_text(
        "import nc_envs\nfrom laws_of_mine import gain\n"
        "plant = nc_envs.from_tf([1], [2, 1], dt=1, inputs={'u': (-1, 1)}, outputs={'y': (-1, 1)})\n"
    )
    agents = {"gain": f"{tmp_path}/mine.py:gain", "random": "random"}
    study = Study([f"{tmp_path}/mine.py:plant"], agents, seeds=2, episodes=2, tuned_pid_steps=0)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:  # its workers start before the user's folder is on the path
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [one for process in family for one in process.net_connections()]
        assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} == {"127.0.0.1"}
        results = run_study(study, tmp_path / "far", scheduler=cluster.scheduler_address)
    assert not results.errors
    assert costs(results).equals(costs(run_study(study, tmp_path / "near", workers=0)))


def test_parts_give_agents_their_own_seeds_budgets_and_training(tmp_path):
    parts = [
        replace(
            STUDY, agents=["constant", "lqr:effort=1:damping=0"], steps=[5, 2000], seeds=[4, 7]
        ),
        replace(STUDY, agents=["constant"], seeds=1, train_on="mixed"),
    ]
    table = run_study(parts, tmp_path, workers=0).episodes
    runs = table.groupby(["agent", "budget", "seed", "ranked"], sort=False)["scenario"].nunique()
    assert runs.to_dict() == {
        ("constant", 2000, 4, True): 2,
        ("constant", 2000, 7, True): 2,
        ("constant", 5, 4, False): 1,
        ("constant", 5, 7, False): 1,
        ("lqr:effort=1:damping=0", 2000, 4, True): 2,
        ("constant (trained on mixed)", 2000, 0, True): 2,
    }
    assert set(table.query("budget == 5")["steps_used"]) == {5}
    assert set(table["family"]) == {"own", "oracle"}


def test_an_agent_that_cannot_be_saved_is_scored_as_it_learned(tmp_path, monkeypatch):
    class Forgetful(Constant):
        _arrays, _restore = nc_agents.Agent._arrays, nc_agents.Agent._restore

    monkeypatch.setitem(nc_agents.registry.sources(), "forgetful", Forgetful)
    found = costs(run_study(replace(STUDY, agents="constant,forgetful"), tmp_path, workers=0))
    assert found.xs("forgetful", level="agent").equals(found.xs("constant", level="agent"))


def test_trials_search_on_their_own_episodes_and_are_charged(tmp_path):
    pytest.importorskip("optuna")
    study = replace(STUDY, agents=["constant", "constant:level=0.9", "random"], trials=7)
    results = run_study(study, tmp_path, workers=0)
    (search,) = results.problems[0].searches.values()
    env = nc_envs.make("SISO", **SHORT)

    def cost(settings, seed, first):
        agent = nc_agents.make("constant", env, seed, **settings).learn(env, 2000)
        return np.mean([row["cost"] for row in evaluate(agent, env, range(first, first + 3))])

    tried = [cost(trial.settings, 1_000_000, TRIAL_SEEDS) for trial in search.trials]
    assert tried == pytest.approx([trial.cost for trial in search.trials]) and len(set(tried)) == 7
    assert (
        search.trials[0].settings == {}
        and search.settings == search.trials[np.argmin(tried)].settings
    )
    own = results.episodes.query("agent == 'constant' and seed == 1 and scenario == 'nominal'")
    assert own["cost"].mean() == pytest.approx(cost(search.settings, 1, TEST_SEEDS))
    charged = results.episodes.groupby("agent")[["trials", "trial_steps"]].max()
    assert charged.to_numpy().tolist() == [[7, 7 * (10 + 3 * 40)], [0, 0], [0, 0]]
    before = stamps(tmp_path)
    assert costs(run_study(study, tmp_path, workers=0)).equals(costs(results))
    assert stamps(tmp_path) == before


def test_an_edit_to_one_agent_reruns_only_that_agent(tmp_path, monkeypatch):
    """Stands for an edit by changing the hash of that one module's source."""
    run_study(replace(STUDY, agents="constant,pid,random", seeds=1), tmp_path, workers=0)
    before, read = stamps(tmp_path), digest._read

    def edited(module):
        return (read(module)[0] + "!" * module.endswith("pid.pid"), read(module)[1])

    monkeypatch.setattr(digest, "_read", edited)
    monkeypatch.setattr(identity, "source_digest", cache(digest.source_digest.__wrapped__))
    again = run_study(replace(STUDY, agents="constant,pid,random", seeds=1), tmp_path, workers=0)
    folders = {path.parent.name for path, _ in stamps(tmp_path).items() - before.items()}
    assert folders == {again.problems[0].runs[1].key}
