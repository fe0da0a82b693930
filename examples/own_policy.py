"""A controller of your own in a benchmark, beside a PID."""

import nc_envs
from nc_baselines import Study, run_study

layout = nc_envs.make("SISO").layout


def inverse(obs):
    """Solve y/(1 + y²) + u³ = r for u. Observations and actions are half the physical values."""
    y, r = 2 * layout.part(obs, "outputs")[0], 2 * layout.part(obs, "reference")[1]
    wanted = r - y / (1 + y**2)
    return abs(wanted) ** (1 / 3) * wanted / (abs(wanted) + 1e-9) / 2


if __name__ == "__main__":
    study = Study(["SISO"], {"inverse": inverse, "pid": "pid"}, steps=20_000, seeds=1)
    results = run_study(study, "results/own-policy", workers=1)
    print(results.ranking[["agent", "cost", "relative"]])
