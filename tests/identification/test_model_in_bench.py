import numpy as np
import pytest
from scipy.signal import lfilter

import nc_agents
from nc_agents.excitation import steps
from nc_agents.identification import read_log
from nc_baselines import Study, run_study


@pytest.mark.slow
def test_a_slow_models_benchmark_gives_it_time_and_counts_steps_outside_its_data(tmp_path):
    u = steps(1500, hold=(10, 60))[:, 0]
    y = lfilter([0, 0.02], [1, -0.98], u)
    model = nc_agents.identify(u, y, dt=1.0, model="lag")
    assert model.as_plant().hold[0] == pytest.approx(50, abs=2)
    model.save(tmp_path / "slow")
    (tmp_path / "full.py").write_text("def policy(obs):\n    return [1.0]\n")
    agents = {"pid": "pid", "full": f"{tmp_path}/full.py:policy"}
    study = Study([str(tmp_path / "slow")], agents, 5000, seeds=1, episodes=2, tuned_pid_steps=0)
    outside = run_study(study, tmp_path, workers=1).ranking.set_index("agent")["outside_data"]
    assert outside["pid"] < 0.1 and outside["full"] > 0.5


def test_a_total_row_is_not_a_sample(tmp_path):
    rows = [f"run,{k % 7},{k % 5}" for k in range(50)]
    (tmp_path / "log.csv").write_text("\n".join(["label,u,y", *rows, "Total,147,100"]))
    log = read_log(tmp_path / "log.csv", "u", "y", dt=1)
    np.testing.assert_array_equal(log.y[0][:, 0], np.arange(50) % 5)
    assert log.notes == ["Row 52 is a summary, and is left out."]
