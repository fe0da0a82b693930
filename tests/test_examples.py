"""The examples, the notebook and the manual's code run as written."""

import json
import re
import runpy
import sys
from pathlib import Path

import gymnasium as gym
import pytest

import nc_agents
import nc_envs

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.S | re.M)
TUTORIALS = sorted((ROOT / "docs/tutorials").glob("*.md"))
PAGES = [page for page in sorted((ROOT / "docs").glob("*.md")) if "```python" in page.read_text()]
QUICKER = " --seeds 1 --episodes 4 --tuned-pid-steps 20000 --workers 0"  # for a tutorial's bench


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """What the code registers or imports stays out of other tests."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    registries = gym.registry, nc_envs.registry._plants, nc_agents.registry.sources()
    known = [set(registry) for registry in registries]
    yield
    for registry, names in zip(registries, known, strict=True):
        for name in registry.keys() - names:
            del registry[name]
    sys.modules.pop("tank", None)


def follow(page, command=None):
    """Run a page's Python, and its commands if asked. A block headed `# name.py` is saved."""
    names = {"__name__": "__main__"}
    for language, code in BLOCK.findall(page.read_text()):
        if file := re.match(r"# (\w+\.py)\n", code):
            Path(file[1]).write_text(code)
        elif language == "python":
            exec(code, names)
        elif command:
            for line in code.splitlines():
                status, text = command(line.removeprefix("nc-envs") + QUICKER * (" bench " in line))
                assert status == 0, text
    return names


def no_nan(printed):
    return "nan" not in printed.lower().split()


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
@pytest.mark.slow
def test_an_example_runs_and_reports(script, capfd):
    runpy.run_path(str(script), run_name="__main__")
    printed = capfd.readouterr().out
    assert re.search(r"\d", printed) and no_nan(printed)


@pytest.mark.slow
def test_the_notebooks_controller_works_on_the_plant_that_was_logged():
    names = {}
    for cell in json.loads((ROOT / "examples/log_to_controller.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    (lag,) = names["model"].lags
    assert (lag.gain, lag.lag, lag.delay) == pytest.approx((0.6, 20, 3), rel=0.05)
    assert names["costs"]["heater"] == pytest.approx(names["costs"]["model"], rel=0.1)
    assert names["episode"].plot()._repr_png_().startswith(b"\x89PNG")


def test_the_readmes_code_gives_a_working_controller(capsys):
    follow(ROOT / "README.md")
    assert 0 < float(capsys.readouterr().out.split()[-1]) < 0.1


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda path: path.name)
@pytest.mark.slow
def test_a_tutorial_makes_the_files_that_it_names(page, command):
    follow(page, command)
    named = re.findall(r"`([\w./]+\.(?:png|html|csv))`", page.read_text())
    assert named and [name for name in named if not Path(name).is_file()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_a_pages_code_runs(page, capsys):
    follow(page)
    assert no_nan(capsys.readouterr().out)
