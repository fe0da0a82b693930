"""From a log to a tuned controller: identify the plant, tune on the model, run on the real one."""

import numpy as np
import pandas as pd

import nc_agents
import nc_envs
from nc_agents.excitation import steps
from nc_agents.identification import read_log
from nc_baselines import evaluate

# A heater stands in for your equipment, and its noisy response for your log.
limits = {"inputs": {"power": (0.0, 100.0)}, "outputs": {"rise": (10.0, 50.0)}}
heater = nc_envs.from_tf([0.6], [20.0, 1.0], dt=2.0, delay=5.0, **limits)
power = 50 + 50 * steps(600, hold=(5, 40))[:, 0]
rise = heater.simulate(power)[:, 0] + np.random.default_rng(0).normal(0, 0.3, 600)
pd.DataFrame({"time": 2.0 * np.arange(600), "power": power, "rise": rise}).to_csv("heater.csv")

log = read_log("heater.csv", "power", "rise", time="time")
model = nc_agents.identify(log.u, log.y, log.dt, "lag", inputs=log.inputs, outputs=log.outputs)
model.save("heater.model")
print(model.lags[0])

# One history, long enough for either dead time, gives both envs the same observation.
simulated = nc_envs.make(model.as_plant(**limits), history=8)
pid = nc_agents.make("pid", simulated, seed=0)
pid.learn(simulated, steps=100_000)
for name, env in (("model", simulated), ("heater", nc_envs.make(heater, history=8))):
    print(f"Cost on the {name}: {np.mean([row['cost'] for row in evaluate(pid, env)]):.4f}")
