import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from plants import wiggle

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


def test_one_nan_action_steps_no_row():
    envs, twin = (gym.make_vec("nc/SISO-v0", 3) for _ in range(2))
    envs.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(ValueError, match="env 2 contains NaN"):
        envs.step([[0.1], [0.1], [np.nan]])
    np.testing.assert_array_equal(envs.step(wiggle(3, 1))[0], twin.step(wiggle(3, 1))[0])


def test_too_many_envs_are_refused():
    with pytest.raises(ValueError, match="num_envs"):
        gym.make_vec("nc/SISO-v0", 10**9)


def test_envs_work_in_subprocesses():
    envs = gym.make_vec("nc/SISO-v0", 2, "async")
    np.testing.assert_allclose(
        envs.reset(seed=1)[0], gym.make_vec("nc/SISO-v0", 2).reset(seed=1)[0]
    )
    envs.close()
