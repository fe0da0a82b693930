"""Liu Jinkun's demonstrations, in physical units. The sums are from a separate implementation."""

import numpy as np
import pytest
from scipy.signal import cont2discrete

from nc_agents import Standalone
from nc_agents.control.adaptation import PRINTED


def square(k):
    """0.5 sgn sin(4π k T), from integers."""
    return 0.5 if k % 500 < 250 else -0.5


@pytest.mark.parametrize(
    ("rule", "gain", "error_sum", "y10", "y20"),
    [
        ("hebb", 0.06, 45.4, 0.13437, 0.31896),
        ("delta", 0.12, 47.1, 0.22405, 0.39414),
        ("supervised-hebb", 0.12, 34.9, 0.24118, 0.44312),
        ("improved-hebb", 0.12, 46.8, 0.22584, 0.39825),
    ],
)
def test_the_adaptive_neuron(rule, gain, error_sum, y10, y20):
    thirds = dict.fromkeys(("kp", "ki", "kd"), gain / 3)
    loop = Standalone("adaptive-neuron-pid", rule=rule, rate=0.4, **thirds, **PRINTED)
    y, u = [0.0, 0.0], [0.0, 0.0]
    for k in range(1, 1001):
        y.append(0.368 * y[-1] + 0.26 * y[-2] + 0.1 * u[-1] + 0.632 * u[-2])
        u.append(loop(square(k), y[-1]))
    assert (y[11], y[21]) == pytest.approx((y10, y20), abs=2e-5)
    assert sum(abs(square(k) - y[k + 1]) for k in range(1, 1001)) == pytest.approx(
        error_sum, rel=0.03
    )


def test_the_bp_pid_with_the_correct_gradient():
    inner = [
        [-0.6394, -0.2696, -0.3756, -0.7023],
        [-0.8603, -0.2013, -0.5024, -0.2596],
        [-1.0749, 0.5543, -1.6820, -0.5437],
        [-0.3625, -0.0724, -0.6463, -0.2859],
        [0.1425, 0.0279, -0.5406, -0.7660],
    ]
    outer = [
        [0.7576, 0.2616, 0.5820, -0.1416, -0.1325],
        [-0.1146, 0.2949, 0.8352, 0.2205, 0.4508],
        [0.7201, 0.4566, 0.7672, 0.4962, 0.3632],
    ]
    net = np.concatenate([np.pad(layer, ((0, 0), (0, 1))).ravel() for layer in (inner, outer)])
    printed = PRINTED | {"sensitivity": "differences", "credit": "same", "momentum": 0.05}
    loop = Standalone("bp-pid", kp=0.5, ki=0.5, kd=0.5, rate=0.25, limit=10, net=net, **printed)
    y, u = [0.0], 0.0
    for k in range(1, 501):
        y.append(1.2 * (1 - 0.8 * np.exp(-0.1 * k)) * y[-1] / (1 + y[-1] ** 2) + u)
        u = loop(1.0, y[-1])
    errors = np.abs(1 - np.array(y[1:]))
    assert errors.sum() == pytest.approx(6.90, rel=0.03)
    assert (max(y), u) == pytest.approx((1.019, 0.4), abs=0.005)


@pytest.mark.parametrize(("rate", "error_sum"), [(0.1, 47.2), (0.0, 65.5)])
def test_the_cmac_beside_a_pd(rate, error_sum):
    """The PD acts on the last sample's error, so the present reference enters as a preview."""
    table = {"levels": 100, "generalisation": 5, "extent": 0.5, "forward_lead": 1, "momentum": 0.04}
    loop = Standalone("cmac", 1, kp=25, ki=0, kd=280, rate=rate, limit=10, **table, **PRINTED)
    (b,), a, _ = cont2discrete(([1770], [1, 60, 1770]), 0.001)
    y, u, r = [0.0, 0.0], [0.0, 0.0], [0.0]
    for k in range(1, 1001):
        r.append(square(k))
        y.append(b[1] * u[-1] + b[2] * u[-2] - a[1] * y[-1] - a[2] * y[-2])
        u.append(min(loop(r[-2:], y[-2]) + 5 * (k == 150), 10))
    assert np.abs(np.subtract(r[1:], y[2:])).sum() == pytest.approx(error_sum, rel=0.03)


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="Did you mean 'limit'"):
        Standalone("pid", kp=1, limt=3)
    with pytest.raises(ValueError, match="no law for a single loop"):
        Standalone("imc")
