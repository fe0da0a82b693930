import multiprocessing

import gymnasium as gym
import loky
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from plants import UNIT, wiggle
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

import nc_envs
from nc_envs.tracking.vector import TrackingVectorEnv

OPTIONS = {"horizon": 12, "safety": {"y": (-5, 5)}}  # so that rows end at different times


@pytest.mark.parametrize("mode", AutoresetMode)
def test_autoreset_matches_gymnasiums_own_vector_env(mode):
    ours = gym.make_vec("nc/SISO-v0", 5, autoreset_mode=mode, **OPTIONS)
    theirs = gym.make_vec("nc/SISO-v0", 5, "sync", {"autoreset_mode": mode}, **OPTIONS)
    np.testing.assert_array_equal(ours.reset(seed=4)[0], theirs.reset(seed=4)[0])
    ends = np.zeros(2)
    for actions in wiggle(80, 5, 1, size=0.95):
        (*mine, my_info), (*other, info) = ours.step(actions), theirs.step(actions)
        for a, b in zip(mine, other, strict=True):
            np.testing.assert_allclose(a, b, atol=1e-6)
        np.testing.assert_allclose(my_info["output"], info["output"])
        assert my_info.keys() == info.keys()
        over, ends = mine[2] | mine[3], ends + np.sum(mine[2:], axis=1)
        if over.any() and mode is AutoresetMode.SAME_STEP:
            np.testing.assert_allclose(
                *(np.stack(i["final_obs"][over]) for i in (my_info, info)), 1e-6
            )
            np.testing.assert_allclose(*(i["final_info"]["output"][over] for i in (my_info, info)))
        if over.any() and mode is AutoresetMode.DISABLED:
            restarted = (envs.reset(options={"reset_mask": over})[0] for envs in (ours, theirs))
            np.testing.assert_allclose(*restarted, atol=1e-6)
    assert ends.min() > 3


def test_a_reset_mask_leaves_other_rows_and_the_callers_dict_alone():
    envs = gym.make_vec("nc/SISO-v0", 3)
    start, _ = envs.reset(seed=0)
    moved = envs.step(wiggle(3, 1))[0]
    options = {"reset_mask": np.array([False, True, False])}
    obs, _ = envs.reset(seed=0, options=options)
    np.testing.assert_array_equal(obs, [moved[0], start[1], moved[2]])
    assert "reset_mask" in options


@pytest.mark.parametrize("threads", [1, 3])
def test_one_nan_action_steps_no_row(threads):
    envs, twin = (gym.make_vec("nc/SISO-v0", 3, threads=threads) for _ in range(2))
    envs.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(ValueError, match="env 2 contains NaN"):
        envs.step([[0.1], [0.1], [np.nan]])
    np.testing.assert_array_equal(envs.step(wiggle(3, 1))[0], twin.step(wiggle(3, 1))[0])


def test_too_many_envs_are_refused():
    with pytest.raises(ValueError, match="num_envs"):
        gym.make_vec("nc/SISO-v0", 10**9)
    with pytest.raises(ValueError, match="need over 8 GiB"):
        gym.make_vec("nc/SISO-v0", 10**6, preview=2000)


@pytest.mark.parametrize("threads", [2, 7])
@pytest.mark.parametrize("id", ["nc/SISO-v0", "nc/Arm-v0", "nc/TSP-v0"])
def test_threads_change_no_result(id, threads):
    options = {"cities": 6} if "TSP" in id else {"scenario": "mixed", "horizon": 9}
    one, many = (gym.make_vec(id, 1001, threads=n, **options) for n in (1, threads))
    assert len(many.batch.ranges) == threads
    np.testing.assert_equal(one.reset(seed=3), many.reset(seed=3))
    one.action_space.seed(0)
    for _ in range(25):
        actions = one.action_space.sample()
        np.testing.assert_equal(one.step(actions), many.step(actions))
    if "TSP" in id:
        np.testing.assert_array_equal(one.batch.tours, many.batch.tours)


def test_only_a_large_batch_of_a_compiled_plant_gets_every_core():
    def in_python(x, u, p):
        return [float(str(u[0]))]

    assert len(gym.make_vec("nc/SISO-v0", 4096).batch.ranges) == 1
    assert len(gym.make_vec("nc/SISO-v0", 65_536).batch.ranges) == min(loky.cpu_count(), 8)
    plant = nc_envs.from_difference(in_python, x0=[0], **UNIT)
    assert len(TrackingVectorEnv(4, plant, threads=2).batch.ranges) == 1


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_steps_on_threads_of_its_own():
    envs = gym.make_vec("nc/SISO-v0", 64, threads=2)
    envs.reset(seed=0)
    envs.step(wiggle(64, 1))
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe()
    context.Process(target=lambda: sender.send(envs.step(wiggle(64, 1))[0]), daemon=True).start()
    assert receiver.poll(120)
    np.testing.assert_array_equal(receiver.recv(), envs.step(wiggle(64, 1))[0])


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_gymnasiums_subprocesses_give_the_native_results(context):
    theirs = gym.make_vec("nc/SISO-v0", 2, "async", {"context": context})
    ours = gym.make_vec("nc/SISO-v0", 2)
    np.testing.assert_allclose(theirs.reset(seed=1)[0], ours.reset(seed=1)[0])
    np.testing.assert_allclose(theirs.step(wiggle(2, 1))[0], ours.step(wiggle(2, 1))[0], atol=1e-6)
    theirs.close()


def test_stable_baselines_subprocesses_give_the_native_results():
    in_workers = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "fork"}}
    theirs, ours = make_vec_env("nc/SISO-v0", 2, 1, **in_workers), gym.make_vec("nc/SISO-v0", 2)
    np.testing.assert_allclose(theirs.reset(), ours.reset(seed=1)[0])
    np.testing.assert_allclose(theirs.step(wiggle(2, 1))[0], ours.step(wiggle(2, 1))[0], atol=1e-6)
    theirs.close()
