"""Whatever a constructor is given, it works or names the argument at fault."""

import math
from functools import partial

import gymnasium as gym
import pytest
from plants import TANK, UNIT, tank

import nc_envs

JUNK = [None, "abc", "", -1, 0, 2.5, math.nan, math.inf, 10**12, [], {}, {"y": ("a", "b")}, [[1], [1, 2]]]  # fmt: skip
CONSTRUCTORS = {
    partial(nc_envs.from_ode, tank, **TANK): (
        "x0 inputs outputs params sensors u0 start fixed wrap safety inner loads faults covered "
        "horizon hold sketch dt delay tolerance substeps solver"
    ),
    partial(nc_envs.from_tf, num=[1], den=[1, 1], dt=1, **UNIT): "den x0",
    partial(gym.make, "nc/SISO-v0"): (
        "scenario preview history effort cap reference spread start noise disturbance drift delay "
        "fault mixed params inputs outputs safety horizon hold u0"
    ),
    partial(gym.make_vec, "nc/SISO-v0"): "num_envs autoreset_mode threads",
    partial(gym.make_vec, "nc/TSP-v0"): "num_envs cities threads",
    nc_envs.make: "plant",
}


@pytest.mark.parametrize(
    ("build", "name"), [(f, name) for f, names in CONSTRUCTORS.items() for name in names.split()]
)
def test_junk_is_refused_by_name(build, name):
    messages = []
    for junk in JUNK:
        try:
            build(**{name: junk})
        except ValueError as error:
            messages.append(str(error))
    assert len(messages) >= 6
    assert [text for text in messages if name.rstrip("s") not in text.lower()] == []


def test_an_oversized_transfer_function_is_refused_before_it_is_realised():
    with pytest.raises(ValueError, match="may have 400 states; this system has 99,999"):
        nc_envs.from_tf([1], [1] * 100_000, dt=1, **UNIT)
