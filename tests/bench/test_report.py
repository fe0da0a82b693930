"""The report and its tables and figures, from made-up and from stored result folders."""

import json
import re
import shutil
from functools import reduce
from operator import getitem
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from made_up import made_up
from markdown_it import MarkdownIt
from scipy.stats import trim_mean

from nc_baselines import Results
from nc_baselines.bench.standings import standings
from nc_baselines.report import formats
from nc_baselines.report.contents import Contents
from nc_baselines.report.figures import heat_map
from nc_baselines.report.page import page
from nc_baselines.report.table import Cell, Table
from nc_baselines.report.verdict import headline

FOLDERS = Path(__file__).parent / "folders"
ODD, SLY = "<b>=1+1_%", '=$x$ "</script>" [a](b) | *c*'
COSTS = {"oracle": 0.2, "good-fails": 0.5, "twin": 0.5, "it-adapts": 0.8, SLY: 2, "narrow": 0.3}
COSTS |= {f"agent-{i}": 1 + i / 10 for i in range(34)}


def cost(plant, agent, scenario, budget):
    if plant == "easy":
        return None if agent == "narrow" else 0.2 if agent == "oracle" else 1 + COSTS[agent] / 2
    return COSTS[agent] * (1000 / budget) ** 0.3 * (2 if agent == "narrow" else 1)


@pytest.fixture(scope="module")
def forty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forty")
    results = made_up(folder, [ODD, "easy"], COSTS, ["nominal", "drift"], cost, budgets=(1000, 100))
    results.write()
    return results


def texts(table):
    return [dict(zip(table.header, (cell.text for cell in row), strict=True)) for row in table.rows]


def test_the_verdict_names_the_best_its_ties_and_its_failures(forty):
    contents = Contents(forty)
    odd, easy = texts(contents.tables["verdict"])
    assert headline(contents.found) == "The tuned PID can be beaten on 1 of 2 plants"
    assert {odd["Use"], odd["Tied with"]} == {"good-fails", "twin"} and easy["Use"] == "tuned PID"
    assert float(odd["Oracle"]) == pytest.approx(0.2, abs=0.02)
    last = texts(contents.tables["leaderboard"])[-1]
    assert (last["#"], last["Agent"], last["Ran on"]) == ("–", "narrow", "1 of 2 plants")
    assert texts(contents.tables["adaptation"]) == [
        {"Agent": "it-adapts", "nominal": "1.00", "drift": "0.50"}
    ]
    assert forty.compare("twin", "good-fails")["tied"]
    found = forty.compare("narrow", "it-adapts")
    assert found["low"] < 0.6 / 0.8 < found["high"] < 1 and found["improvement"] == 1


def test_what_the_interquartile_mean_hides_is_told(tmp_path):
    def cost(plant, agent, scenario, budget):
        return {"safe": 0.8, "fails": 3 if scenario == "d" else 0.4}[agent]

    contents = Contents(made_up(tmp_path, ["p"], ["fails", "safe"], list("abcd"), cost))
    assert re.fullmatch(r"Use fails: it costs (59|60|61)% less .*", headline(contents.found))
    assert re.fullmatch(
        r"fails fails 25% of episodes; the best that never fails is safe\. "
        r"fails loses to the tuned PID under d \([23]\.\d+×\)\.",
        texts(contents.tables["verdict"])[0]["Take care"],
    )


def test_the_best_agent_is_chosen_on_validation_episodes(forty):
    table = forty.ranked.query("agent in ['twin', 'it-adapts']").copy()
    table.loc[table["agent"] == "twin", "validation_cost"] *= 10
    assert standings(table)[["agent", "pick"]].to_numpy().tolist() == [
        ["twin", False],
        ["it-adapts", True],
    ]


def test_the_numbers_can_be_recomputed_from_the_episodes(forty):
    episodes = pd.read_csv(forty.folder / "episodes.csv").query("ranked")
    board = pd.read_csv(forty.folder / "summary/leaderboard.csv").set_index("agent")
    runs = episodes.groupby(["agent", "plant", "scenario", "seed"])[
        ["cost", "yardstick_cost"]
    ].mean()
    scores = (runs["cost"] / runs["yardstick_cost"]).groupby("agent")
    expected = {
        "iqm": scores.agg(lambda values: trim_mean(values, 0.25)),
        "improvement": scores.agg(lambda values: (values < 1).mean()),
        "worst": (episodes["cost"] / episodes["yardstick_cost"]).groupby(episodes["agent"]).max(),
        "failed": episodes.groupby("agent")["failed"].mean(),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(board[name], values[board.index], rtol=1e-3)
    again = standings(episodes).set_index("agent").drop("'" + SLY)
    np.testing.assert_allclose(board.loc[again.index, "low"], again["low"], rtol=1e-3)


def test_names_stay_text_in_every_file(forty):
    summary = forty.folder / "summary"
    for file in [forty.folder / "episodes.csv", *summary.glob("*.csv")]:
        cells = pd.read_csv(file).select_dtypes(exclude=["number", "bool"]).stack().dropna()
        assert not cells.str.match("[=+@-]").any()
    assert {ODD, "'" + SLY} <= set(pd.read_csv(summary / "plants.csv")[["plant", "agent"]].stack())
    drawn = {"".join(node.itertext()) for node in ElementTree.parse(summary / "plants.svg").iter()}
    assert {ODD, SLY} <= drawn
    assert r"\textless{}b\textgreater{}=1+1\_\%" in (summary / "plants.tex").read_text()
    shown = MarkdownIt("js-default", {"html": True}).parse((summary / "summary.md").read_text())
    inline = [child for token in shown for child in token.children or ()]
    assert {ODD, SLY} <= {child.content for child in inline if child.type == "text"}
    assert not {"html_inline", "link_open", "em_open"} & {child.type for child in inline}


@given(st.text(st.characters(min_codepoint=33, max_codepoint=126), min_size=1))
def test_any_text_comes_back_from_markdown_and_leaves_latex_balanced(text):
    table = Table("", text, ["a", "b"], [[Cell(text), Cell("1")]], frozenset([0]))
    tokens = MarkdownIt("js-default", {"html": True}).parse(formats.markdown(table))
    cells = [
        [(one.type, one.content) for one in token.children] for token in tokens if token.children
    ]
    assert cells[2:] == [[("text", text)], [("text", "1")]]
    row = re.sub(
        r"\\[#$%&_{}]|\\text[a-z]+\{\}|\{[\[*]\}", "", formats.latex(table).splitlines()[5]
    )
    assert re.sub(r"[^\\#$%&_{}^~]", "", row) == "&\\\\"


def test_publishing_writes_small_files_and_replaces_only_its_own(command, tmp_path):
    made_up(tmp_path / "a", ["p"], ["x"], ["nominal", "drift"], lambda *_: 1.0, seeds=1)
    made_up(tmp_path / "b", ["p"], ["x"], ["nominal"], lambda *_: 1.0, seeds=1)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/ranking.csv").write_text("mine")
    assert command("report a --publish mine")[0] == 2
    assert [path.read_text() for path in (tmp_path / "mine").iterdir()] == ["mine"]
    (tmp_path / "mine/ranking.csv").rename(tmp_path / "mine/study.toml")
    assert command("report a --publish mine")[0] == 0 and (tmp_path / "mine/stresses.svg").exists()
    assert command("report b --publish mine --pdf")[0] == 0
    kinds = {path.suffix for path in (tmp_path / "mine").glob("[a-z]*")}
    assert kinds == {".toml", ".csv", ".md", ".tex", ".pdf"} and not list(
        tmp_path.glob("mine/stress*")
    )


def test_the_page_works_offline_in_a_browser(forty):
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        tab, troubles = browser.new_page(offline=True, viewport={"width": 1280, "height": 720}), []
        tab.on("pageerror", lambda error: troubles.append(error))
        tab.on(
            "request",
            lambda one: one.url.startswith(("file:", "data:", "blob:")) or troubles.append(one),
        )
        tab.goto((forty.folder / "report.html").as_uri())
        api.expect(tab.locator("#verdict tbody tr").last).to_be_in_viewport()
        api.expect(tab.locator("#verdict td").first).to_have_text(ODD)
        api.expect(tab.locator("#leaderboard tbody tr")).to_have_count(40)
        lines = tab.locator(".responses:visible figure").first.locator("path.agent")
        api.expect(lines).to_have_count(4)
        tab.get_by_role("checkbox", name=SLY).check()
        api.expect(lines).to_have_count(5)
        api.expect(tab.locator(".responses:visible figcaption").first).to_contain_text(SLY)
        api.expect(tab.locator(".adaptations:visible b").last).to_have_text("it-adapts: weights")
        api.expect(tab.locator("#budgets figcaption")).to_contain_text("reinforcement learning")
        tab.select_option("#plant", "easy")
        tab.locator(".plant:visible select").select_option("drift")
        api.expect(tab.locator(".responses:visible b").first).to_have_text("Output easy")
        api.expect(tab.locator("summary:visible").first).to_have_text("Costs on easy, drift")
        tab.set_viewport_size({"width": 420, "height": 800})
        assert tab.evaluate("document.documentElement.scrollWidth") <= 420
        assert not troubles


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_stored_folders_keep_opening(command, tmp_path, name):
    """Each holds the `episodes.csv` that the release which wrote it made."""
    shutil.copytree(FOLDERS / name, tmp_path / name)
    code, text = command(f"report {name}")
    assert code == 1 and "nearest could not run on SISO" in text and "proven optimum" in text
    then, now = (pd.read_csv(folder / name / "episodes.csv") for folder in (FOLDERS, tmp_path))
    pd.testing.assert_frame_equal(now[then.columns], then)
    assert (tmp_path / name / "report.html").read_text().count("data:image/svg") == 1


def places(value, path=()):
    yield path
    keys = (
        value
        if isinstance(value, dict)
        else range(len(value))[:2]
        if isinstance(value, list)
        else ()
    )
    for key in keys:
        yield from places(value[key], (*path, key))


WRONG = [
    None,
    "",
    "../..",
    -1,
    0,
    3,
    1e308,
    10**30,
    float("nan"),
    [],
    [[]],
    [[1e308]],
    {},
    True,
    ...,
]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["format-1", "format-2"]), st.data())
def test_a_damaged_folder_is_read_or_refused_in_one_line(tmp_path, name, data):
    folder = shutil.copytree(FOLDERS / name, tmp_path / name, dirs_exist_ok=True)
    file = data.draw(
        st.just(folder / "study.json") | st.sampled_from(sorted(folder.glob("runs/*/*.json")))
    )
    holder = [json.loads(file.read_text())]
    *parents, last = data.draw(st.sampled_from(list(places(holder))[1:]))
    inner = reduce(getitem, parents, holder)
    inner[last] = data.draw(st.sampled_from(WRONG))
    if inner[last] is ...:
        del inner[last]
    file.write_text(json.dumps(holder)[1:-1])
    try:
        assert "</html>" in page(Contents(Results(folder)), {})
    except ValueError as error:
        assert re.fullmatch(r".*(damaged|has format).*", str(error))


@pytest.mark.parametrize(
    ("agents", "expected"),
    [
        ({"x": None}, "There is no controller to rank"),
        ({"oracle": 0.5}, "There is no controller to rank"),
        ({"x": 1.5}, "A tuned PID is enough"),
    ],
)
def test_a_study_without_a_winner_says_so(command, tmp_path, agents, expected):
    made_up(tmp_path, ["p"], agents, ["nominal"], lambda plant, agent, *_: agents[agent], seeds=2)
    assert expected in command("report .")[1]
    assert f"<h1>{expected}</h1>" in (tmp_path / "report.html").read_text()


def test_a_heat_map_of_one_cell_fills_its_axes():
    table = Table.of("", "", [{"Agent": "pid", "SISO": Cell("1.00", colour="#ff0000")}], [])
    corners = heat_map(table).axes[0].collections[0].get_coordinates()
    assert corners[[0, -1], [0, -1]].tolist() == [[-0.5, -0.5], [0.5, 0.5]]
