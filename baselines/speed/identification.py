"""The figures in docs/identification.md: accuracy and time, on one core, beside SysIdentPy.

python baselines/speed/identification.py LOGS [--peer PYTHON] [--seeds 5] [--only tanks,lag]

LOGS is a folder with cascaded_tanks.csv, hair_dryer.dat and gas-furnace.csv.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from timing import measured_in, serve  # isort: skip (it limits the threads before NumPy loads)

import numpy as np


def tanks(folder, seed):
    u, u_test, y, y_test = np.loadtxt(
        folder / "cascaded_tanks.csv", delimiter=",", skiprows=1, usecols=range(4), unpack=True
    )
    return u, y, u_test, y_test, 50


def dryer(folder, seed):
    rows = np.loadtxt(folder / "hair_dryer.dat")
    return *rows[:500].T, *rows[500:].T, 10


def furnace(folder, seed):
    rows = np.loadtxt((folder / "gas-furnace.csv").read_text().splitlines()[1:], delimiter=",")
    return *rows[:200].T, *rows[200:].T, 10


def third_order(folder, seed):
    import nc_envs
    from nc_agents.excitation import steps

    plant, u, angle = (
        nc_envs.get_plant("nc/ThirdOrder-v0"),
        steps(10_000, 1, seed),
        np.arange(1000) * np.pi,
    )
    mixed = 0.3 * np.sin(angle / 25) + 0.1 * np.sin(angle / 32) + 0.6 * np.sin(angle / 10)
    s2 = np.choose(np.arange(1000) // 250, [np.sin(angle / 25), 1, -1, mixed])
    return u, plant.simulate(u)[:, 0], s2, plant.simulate(s2)[:, 0], 1


def free_run(case, folder, seed, **settings):
    from nc_agents import identify

    u, y, u_test, y_test, given = case(folder, seed)
    began = time.process_time()
    model = identify(u, y, seed=seed, **settings)
    seconds = time.process_time() - began
    return {"rmse": rmse(model.simulate(u_test, y_test[:given]), y_test, given), "seconds": seconds}


def rmse(predicted, y, given):
    return float(np.sqrt(np.mean((predicted - y)[given:] ** 2)))


def lag(folder, seed):
    """The worst relative error of gain 2.5, lag 6 and delay 1.85, under 10% noise."""
    import nc_envs
    from nc_agents import identify
    from nc_agents.excitation import steps

    limits = {"inputs": {"u": (-1, 1)}, "outputs": {"y": (-2, 2)}}
    u = steps(1000, 1, seed, hold=(10, 60))
    y = nc_envs.from_tf([2.5], [6, 1], dt=0.5, delay=1.85, **limits).simulate(u)
    y += np.random.default_rng(seed).normal(0, 0.1 * y.std(), y.shape)
    model = identify(u, y, 0.5, seed=seed)
    found = np.array([model.lags[0].gain, model.lags[0].lag, model.lags[0].delay])
    return {"worst": np.abs(found / [2.5, 6, 1.85] - 1).max(), "is a lag": model.kind == "lag"}


def chain(name, share, seed):
    """The cost of a PID tuned on a model of the plant, over that of one tuned on the plant."""
    import nc_agents
    import nc_envs
    from nc_agents.excitation import steps
    from nc_baselines import evaluate
    from nc_envs.plant import bounds

    plant = nc_envs.get_plant(f"nc/{name}-v0")
    low, high = bounds(plant.inputs)
    u = (low + high) / 2 + share * (high - low) / 2 * steps(2000, len(low), seed)
    measured = {**plant.outputs, **plant.sensors}
    y = replace(plant, outputs=measured, sensors={}, inner={}).simulate(u)
    y += np.random.default_rng(seed).normal(0, 0.002 * np.ptp(bounds(measured), axis=0), y.shape)
    model, costs = nc_agents.identify(u, y, plant.dt, seed=seed), []
    for source in (model.as_plant(like=plant), plant):
        pid = nc_agents.make("pid", nc_envs.make(source), seed=seed)
        pid.learn(nc_envs.make(source), steps=1_000_000)
        costs.append(np.mean([row["cost"] for row in evaluate(pid, nc_envs.make(plant))]))
    return {"cost ratio": costs[0] / costs[1]}


def million(folder, seed):
    """The whole command on a CSV of a million rows."""
    import pandas as pd
    from scipy.signal import lfilter

    from nc_agents.excitation import steps

    u = steps(10**6, 1, seed)[:, 0]
    y = lfilter([0, 0, 0.1], [1, -1.5, 0.6], np.tanh(2 * u))
    y += np.random.default_rng(seed).normal(0, 0.01, len(y))
    stamps = pd.date_range("2024-01-01", periods=len(u), freq="s")
    with tempfile.TemporaryDirectory() as scratch:
        pd.DataFrame({"t": stamps, "u": u, "y": y}).to_csv(f"{scratch}/log.csv", index=False)
        words = "identify log.csv --input u --output y --time t --out model --json".split()  # noqa: SIM905
        began = time.perf_counter()
        printed = subprocess.check_output(
            [Path(sys.executable).with_name("nc-envs"), *words], cwd=scratch
        )
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    return {
        "rmse": json.loads(printed)["rmse"][0],
        "seconds": time.perf_counter() - began,
        "GB": peak,
    }


def peer(folder, lags, degree, terms):
    """SysIdentPy's polynomial NARX: FROLS, with the number of terms chosen by AIC."""
    from sysidentpy.basis_function import Polynomial
    from sysidentpy.model_structure_selection import FROLS
    from sysidentpy.parameter_estimation import LeastSquares

    *signals, given = tanks(Path(folder), 0)
    u, y, u_test, y_test = (signal[:, None] for signal in signals)
    parts = {"basis_function": Polynomial(degree), "estimator": LeastSquares()}
    model = FROLS(ylag=lags, xlag=lags, n_info_values=terms, info_criteria="aic", **parts)
    began = time.process_time()
    model.fit(X=u, y=y)
    seconds, first = time.process_time() - began, given - model.max_lag
    predicted = model.predict(X=u_test[first:], y=y_test[first:given])
    return {"rmse": rmse(predicted, y_test[first:], model.max_lag), "seconds": seconds}


CASES = {
    **{
        c.__name__: lambda f, s, c=c: free_run(c, f, s)
        for c in (tanks, dryer, furnace, third_order)
    },
    "tanks_arx": lambda f, s: free_run(tanks, f, s, model="arx", order=2, delay=4),
    "lag": lag,
    "cstr": lambda _, seed: chain("CSTR", 0.8, seed),
    "arm": lambda _, seed: chain("Arm", 0.6, seed),
    "million": million,
}

if __name__ == "__main__":
    serve({"peer": peer})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path)
    parser.add_argument("--peer", help="a Python that has SysIdentPy")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", default=",".join(CASES))
    options = parser.parse_args()
    for name in filter(None, options.only.split(",")):
        runs = [
            CASES[name](options.logs, s) for s in range(1 if name == "million" else options.seeds)
        ]
        for key in runs[0]:
            values = np.array([run[key] for run in runs], float)
            print(f"{name}: {key} {np.median(values):.4g} {values.round(4)}", flush=True)
    for size in ((5, 2, 30), (10, 2, 60), (15, 2, 30), (15, 2, 100)) if options.peer else ():
        found = measured_in(options.peer, __file__, "peer", str(options.logs), *size)
        print(f"SysIdentPy on the tanks, (lags, degree, terms) = {size}: {found}", flush=True)
