"""Logs as people have them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from nc_agents.identification import read_log

K = np.arange(60)
CLEAN = pd.DataFrame({"Time": K * 0.5, "Valve": (K // 7 % 3) * 1.25, "Level": np.sin(K).round(4)})


def read(path, text, **options):
    path.write_bytes(text.encode())
    return read_log(path, "2", "3", **{"time": "1"} | options)


def assert_clean(log, dt=0.5):
    assert (log.dt, log.notes) == (pytest.approx(dt), [])
    assert_allclose(np.hstack(log.u + log.y), CLEAN[["Valve", "Level"]], atol=1e-9)


@given(
    form=st.sampled_from([(",", "."), (",", ","), (";", ","), ("\t", ","), (" ", "."), ("|", ".")]),
    header=st.booleans(),
    top=st.sampled_from(["", "\ufeff", "Rig 2, run 7 of 2024\n\n", "# note\n"]),
    end=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
)
def test_every_spelling_gives_the_same_log(tmp_path_factory, form, header, top, end):
    text = top + CLEAN.to_csv(sep=form[0], decimal=form[1], header=header, index=False)
    assert_clean(read(tmp_path_factory.mktemp("log") / "a.csv", text.replace("\n", end)))


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%dT%H:%M:%S", "%d.%m.%Y %H:%M:%S", "%H:%M:%S", "%d %b %Y %H:%M:%S", None]
)
def test_dates_and_workbooks(tmp_path, spelling):
    stamps = pd.date_range("2024-03-04 08:00", periods=60, freq="2s")
    path = tmp_path / ("a.csv" if spelling else "a.xlsx")
    if spelling:
        CLEAN.assign(Time=stamps.strftime(spelling)).to_csv(path, index=False)
    else:
        CLEAN.assign(Time=stamps).to_excel(path, index=False, startrow=2)
    assert_clean(read_log(path, "valve", "LEVEL", time="Time"), dt=2)


def test_an_ambiguous_date_is_refused_until_settled(tmp_path):
    stamps = pd.date_range("2024-03-04", periods=60, freq="h").strftime("%d/%m/%Y %H:%M")
    text = CLEAN.assign(Time=stamps).to_csv(index=False)
    with pytest.raises(ValueError, match=r"Row 26.*day or the month"):
        read(tmp_path / "a.csv", text)
    assert_clean(read(tmp_path / "a.csv", text, day_first=True), dt=3600)


def test_jitter_is_resampled(tmp_path):
    t = K + np.r_[0, np.random.default_rng(0).uniform(-0.2, 0.2, 58), 0]
    log = read(tmp_path / "a.csv", CLEAN.assign(Time=t, Level=3 * t).to_csv(index=False))
    assert_allclose(log.y[0][:, 0], 3 * K, atol=1e-6)
    assert "resampled" in log.notes[0]


def test_gaps_and_missing_values_are_handled_and_reported(tmp_path):
    frame = CLEAN.drop([10, *range(30, 40)])
    frame.loc[3, "Level"] = frame.loc[5, "Valve"] = np.nan
    log = read(tmp_path / "a.csv", frame.to_csv(index=False))
    assert [len(u) for u in log.u] == [30, 20]
    assert_array_equal(np.flatnonzero(np.isnan(log.y[0])), [3, 10])
    assert_array_equal(log.u[0][:, 0], CLEAN.Valve[:30])
    for row in (5, 7, 12, 31):
        assert f"from row {row}" in " ".join(log.notes)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("Time", 1.0, "Row 22: time runs backwards"),
        ("Time", 9.5, "Row 22: time repeats"),
        ("Time", None, "Row 22 has no time"),
        ("Level", "broken", "Row 22: 'broken' in 'Level' is not a number"),
    ],
)
def test_a_fault_is_refused_with_its_row(tmp_path, name, value, message):
    frame = CLEAN.astype(object)
    frame.loc[20, name] = value
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "a.csv", frame.to_csv(index=False))


def test_short_logs_and_unknown_columns_are_refused(tmp_path):
    with pytest.raises(ValueError, match="Too few rows"):
        read(tmp_path / "a.csv", CLEAN[:9].to_csv(index=False))
    with pytest.raises(ValueError, match="Did you mean 'Valve'"):
        read_log(tmp_path / "a.csv", "Valv", "Level")


@pytest.mark.parametrize(
    ("name", "inputs", "outputs", "time", "rows", "first"),
    [
        ("cascaded_tanks.csv", "uEst", "yEst", None, 1024, [3.2567, 5.205]),
        ("hair_dryer.dat", 1, 2, None, 1000, [6.41, 4.7660989]),
        ("gas-furnace.csv", "InputGasRate", "CO2", None, 296, [-0.109, 53.8]),
        ("ball-and-beam.csv", "u", "y", None, 1000, [-0.001963499, -0.004885198]),
        ("tclab_step.csv", 2, 3, 1, 571, [0, 299.53]),
        ("tclab_mimo_b.txt", "Heater 1,Heater 2", "4,5", 1, 201, [70.204573, 0, 21.09, 19.71]),
    ],
)
def test_published_logs_load_as_they_are(data, name, inputs, outputs, time, rows, first):
    log = read_log(data / "logs" / name, inputs, outputs, time=time)
    (table,) = map(np.hstack, zip(log.u, log.y, strict=True))
    assert len(table) == rows
    assert np.isfinite(table).all()
    assert_allclose(table[0], first)


def test_a_damaged_first_row_is_no_header_and_a_units_row_no_data(tmp_path):
    rows = [f"{k},{k % 7},{k % 5}" for k in range(1, 50)]
    (tmp_path / "log.csv").write_text("\n".join(["t,u,y", "about 0,0,0", *rows]))
    with pytest.raises(ValueError, match="Row 2"):
        read_log(tmp_path / "log.csv", "u", "y", time="t")
    (tmp_path / "log.csv").write_text("\n".join(["t,u,y", "-,V,K", *rows]))
    assert len(read_log(tmp_path / "log.csv", "u", "y", time="t").y[0]) == 49


@pytest.mark.parametrize("row", [0, 20])
@pytest.mark.parametrize("top", ["", "t,u,y\n", "# t,u,y\n"])
def test_a_row_that_begins_with_a_spreadsheets_error_is_data(tmp_path, top, row):
    rows = [f"{'#DIV/0!' if k == row else k},{k % 7},{k % 5}" for k in range(50)]
    assert len(read(tmp_path / "a.csv", top + "\n".join(rows), time=None).y[0]) == 50
    with pytest.raises(ValueError, match=f"Row {row + 1 + bool(top)}: '#DIV/0!'"):
        read_log(tmp_path / "a.csv", 1, 3)
