import pickle
import subprocess
import sys

import numpy as np
import psutil
import pytest
from loky import ProcessPoolExecutor
from plants import play, wiggle

import nc_agents
import nc_envs

SOURCE = """
import math
from pythonfmu import Fmi2Causality as C, Fmi2Slave, Fmi2Variability as V, Real

class Lag(Fmi2Slave):
    def __init__(self, **options):
        super().__init__(**options)
        self.u, self.y, self.gain = 0.0, 0.25, 1.0
        self.register_variable(Real("u", causality=C.input))
        self.register_variable(Real("y", causality=C.output))
        self.register_variable(Real("gain", causality=C.parameter, variability=V.tunable))

    def do_step(self, time, span):
        self.y += (self.gain * self.u - self.y) * (1 - math.exp(-span))
        return True
"""
OPTIONS = {"dt": 0.3, "inputs": {"u": (-1, 1)}, "outputs": {"y": (-1, 1)}}


@pytest.fixture(scope="module")
def fmu(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fmu")
    (folder / "lag_model.py").write_text(SOURCE)
    subprocess.run(
        [sys.executable, "-m", "pythonfmu", "build", "-f", "lag_model.py"], cwd=folder, check=True
    )
    return folder / "Lag.fmu"


@pytest.fixture(scope="module")
def plant(fmu):
    return nc_envs.from_fmu(fmu, params={"gain": 2.0}, delay=0.4, **OPTIONS)


def test_an_fmu_matches_the_closed_form_and_restarts(plant):
    t = 0.3 * np.arange(20)
    expected = 0.25 * np.exp(-t) + 2 * (1 - np.exp(-np.maximum(t - 0.4, 0)))
    np.testing.assert_allclose(plant.simulate(np.ones(20))[:, 0], expected, atol=1e-9)
    env = nc_envs.make(plant, scenario="drift")
    np.testing.assert_array_equal(play(env, wiggle(200, 1))[0], play(env, wiggle(200, 1))[0])


def test_an_fmu_env_goes_to_a_worker_after_a_reset(plant):
    env = nc_envs.make(plant)
    env.reset(seed=0)
    with ProcessPoolExecutor(1) as pool:
        there = pool.submit(lambda env: env.step([0.5])[0], env).result()
    np.testing.assert_array_equal(there, env.step([0.5])[0])
    with pytest.raises(RuntimeError, match="mid-episode"):
        pickle.loads(pickle.dumps(env)).step([0.5])


def test_memory_stays_flat_over_5000_resets(plant):
    env, used = nc_envs.make(plant), []
    for _ in range(2):
        for _ in range(2500):
            play(env, [[0.5]])
        used.append(psutil.Process().memory_info().rss)
    assert used[1] - used[0] < 20e6


def test_a_pid_learns_on_an_fmu_and_an_oracle_declines(plant):
    from plants import cost

    assert cost(nc_agents.make("pid", plant).learn(plant, 5000), plant, 4) < 0.03
    with pytest.raises(nc_agents.UnsuitableError, match="FMU"):
        nc_agents.make("lqr", plant)


def test_mistakes_are_named(fmu, tmp_path):
    with pytest.raises(ValueError, match="no min and max for 'u'"):
        nc_envs.from_fmu(fmu, dt=1)
    with pytest.raises(ValueError, match="Did you mean 'gain'"):
        nc_envs.from_fmu(fmu, params={"gian": 1}, **OPTIONS)
    (tmp_path / "text.fmu").write_text("no zip")
    with pytest.raises(ValueError, match="not an FMU"):
        nc_envs.from_fmu(tmp_path / "text.fmu", **OPTIONS)
