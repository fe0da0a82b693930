"""Every command, given wrong, empty, cut and oversized input."""

import os
import shutil
import subprocess
import sys
import zipfile
from importlib import import_module
from pathlib import Path

import pytest

SAVED = Path(__file__).parent / "saved/0.1"
LOG = "t,u,y\n" + "".join(f"{k},{k // 5 % 2},{k % 7}\n" for k in range(60))
CITIES = "DIMENSION: 4\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n1 0 0\n2 3 0\n3 3 4\n4 0 4\n"
FIT = "--input u --output y --out new/model"
TRAIN = "--agent pid --steps 400 --out new/agent"


@pytest.fixture
def folder(tmp_path):
    texts = {"log.csv": LOG, "ok.tsp": CITIES, "cut.tsp": CITIES[:-9], "broken.py": "plant = 1 / 0"}
    texts |= {"vast.tsp": CITIES.replace(": 4", ": 4000000000"), "text.xlsx": LOG, "text.fmu": LOG}
    for name, text in (texts | dict.fromkeys(("empty", "empty.tsp", "empty.csv"), "")).items():
        (tmp_path / name).write_text(text)
    for name in ("pid.nca", "narx.model"):
        shutil.copy(SAVED / name, tmp_path)
        (tmp_path / f"cut-{name}").write_bytes((SAVED / name).read_bytes()[:-50])
    for name in ("other.xlsx", "other.fmu"):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("modelDescription.xml", "<cut")
    (tmp_path / "binary.csv").write_bytes(bytes(range(256)) * 9)
    (tmp_path / "huge").touch()
    os.truncate(tmp_path / "huge", 5 * 2**30)  # sparse
    return tmp_path


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"train Sisso {TRAIN}", "Did you mean 'SISO'"),
        (f"train SISO {TRAIN} --agent pdi", "Unknown agent 'pdi'"),
        (f"train SISO {TRAIN} --agent pid:kp=high", "kp must be"),
        (f"train SISO {TRAIN} --steps -1", "steps must be"),
        (f"train SISO {TRAIN} --scenario windy", "Unknown scenario"),
        (f"train SISO {TRAIN} --set horizon=long", "horizon must be"),
        (f"train SISO {TRAIN} --set preview=1e9", "preview must be"),
        (f"train TSP {TRAIN} --set cities=1e9", "1,000,000 cities"),
        (f"train SISO {TRAIN} --out log.csv", "log.csv exists"),
        (f"train SISO {TRAIN} --out log.csv/agent", "Cannot write log.csv/agent"),
        (f"train SISO {TRAIN} --out . --force", "is a folder"),
        (f"train broken.py {TRAIN}", "ZeroDivisionError"),
        (f"train text.fmu {TRAIN}", "not an FMU"),
        (f"train other.fmu {TRAIN}", "not an FMU"),
        (f"train cut-narx.model {TRAIN}", "damaged"),
        (f"train pid.nca {TRAIN}", "holds a saved agent, not a saved model"),
        ("run SISO absent.nca", "no file absent.nca"),
        ("run SISO empty", "not a saved agent"),
        ("run SISO huge", "over the limit"),
        ("run SISO cut-pid.nca", "damaged"),
        ("run SISO narx.model", "holds a saved model"),
        ("run MIMO pid.nca --plot new/a.png", "does not match"),
        ("run SISO pid.nca --plot log.csv", ".png or a .gif"),
        ("run SISO pid.nca --frozen", "does not adapt"),
        (f"identify absent.csv {FIT}", "absent.csv"),
        (f"identify . {FIT}", "is a folder"),
        (f"identify empty.csv {FIT}", "no rows of data"),
        (f"identify binary.csv {FIT}", "not UTF-8"),
        (f"identify huge {FIT}", "over the limit"),
        (f"identify text.xlsx {FIT}", "not a readable table"),
        (f"identify other.xlsx {FIT}", "not a readable table"),
        (f"identify log.csv {FIT} --output z", "Unknown column 'z'"),
        (f"identify log.csv {FIT} --dt nan", "dt must be positive"),
        (f"identify log.csv {FIT} --time t --dt 1e-9", "10,000,000 rows"),
        (f"identify log.csv {FIT} --order 999", "order must be"),
        (f"identify log.csv {FIT} --holdout 2", "held out"),
        (f"identify log.csv {FIT} --model arxx", "Did you mean 'arx'"),
        (f"identify log.csv {FIT} --out log.csv", "is not a model"),
        (f"identify log.csv {FIT} --out log.csv/model", "Cannot write"),
        (f"identify log.csv {FIT} --plot a.doc", "picture format"),
        ("tsp empty.tsp --out new", "is missing"),
        ("tsp cut.tsp --out new", "DIMENSION needs 12"),
        ("tsp vast.tsp --out new", "1,000,000 cities"),
        ("tsp huge --out new", "over the limit"),
        ("tsp binary.csv --out new", "not UTF-8"),
        ("tsp ok.tsp --out new --agents kohonnen", "Did you mean 'kohonen'"),
        ("tsp ok.tsp --out log.csv", "Cannot write"),
    ],
)
def test_bad_input_gets_its_cause_in_a_line_and_changes_nothing(command, folder, line, message):
    before = stamps(folder)
    code, text = command(line)
    assert code == 2 and message in text and len(text.strip().splitlines()) == 1
    assert stamps(folder) == before


def test_an_unforeseen_error_is_a_line_too_unless_the_traceback_is_wanted(command, monkeypatch):
    monkeypatch.setattr(import_module("nc_baselines.cli.listing"), "sources", lambda: {}["gone"])
    assert command("list") == (2, "Error: KeyError: 'gone' (NC_TRACEBACK=1 shows where.)\n")
    monkeypatch.setenv("NC_TRACEBACK", "1")
    with pytest.raises(KeyError):
        command("list")


def test_listing_imports_no_heavy_library():
    heavy = "{'torch', 'numba', 'scipy', 'pandas', 'matplotlib'} & set(sys.modules)"
    code = f"import sys; from nc_baselines.cli import listing; listing(); print({heavy})"
    assert subprocess.check_output([sys.executable, "-c", code]).split()[-1] == b"set()"
