import gzip
import json

import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from nc_agents.tsp.coordinates import read_any
from nc_baselines.cli.tsp import tsp
from nc_envs.tsp import read_tour

CORNERS = [[0, 0], [3, 4.5], [3, 0], [0, 4.5]]
ONE_WAY = """TYPE: ATSP\nDIMENSION: 3\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX
EDGE_WEIGHT_SECTION\n99 1 2\n2 99 50\n1 2 99\n"""


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def saved(text, name="cities.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return name

    return saved


def run(*arguments):
    app = typer.Typer()
    app.command()(tsp)
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


@pytest.mark.parametrize(
    "text",
    [
        "0,0\n3,4.5\n3,0\n0,4.5",
        "1 0 0\n2 3 4.5\n3 3 0\n4 0 4.5\n",
        "Our depots\n\nName;Y (m);X (m);Load\nA;0;0;7\n;;;\nB;4,5;3;7\nC;0;3;7\nD;4,5;0;7\n",
        "town,across,up\nA,0,0\nB,3,4.5\nC,3,0\nD,0,4.5\nTotal,6,9\n",
    ],
)
def test_tables_as_people_save_them(saved, text):
    assert read_any(saved(text)).coordinates.tolist() == CORNERS


def test_latitude_and_longitude_give_kilometres(saved):
    instance = read_any(saved("city,Lng,Lat\nParis,2.3522,48.8566\nLondon,-0.1278,51.5074\n"))
    assert instance.length([0, 1]) / 2 == pytest.approx(343.5, abs=0.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,c\n7,2,3\n4,5,6\n", "--columns"),
        ("x,y,z\n1,2,3\n4,5,6\n", "--columns"),
        ("x,y\n1,2\n3,\n5,6\n", "Row 3 .* lacks a coordinate"),
        ("x,y\nabout 1,2.5\n3,4\n5,6\n", "about 1"),
        ("lat,lon\n100,2\n3,4\n", "latitude"),
    ],
)
def test_an_unclear_table_is_refused(saved, text, message):
    with pytest.raises(ValueError, match=message):
        read_any(saved(text))


def test_a_gzipped_tsplib_file(tmp_path):
    (tmp_path / "three.atsp.gz").write_bytes(gzip.compress(ONE_WAY.encode()))
    instance = read_any(tmp_path / "three.atsp.gz")
    assert (instance.name, instance.length([0, 2, 1])) == ("three", 6)


def test_the_gap_says_what_it_is_to_and_refusals_say_why(saved):
    arguments = saved(ONE_WAY, "three.txt"), "--agents", "nearest,kohonen", "--json"
    nearest, kohonen = json.loads(run(*arguments))
    assert (nearest["tour"], nearest["length"], nearest["valid"]) == ([0, 1, 2], 52, True)
    assert (nearest["gap"], nearest["gap_to"]) == (52 / 6 - 1, "proven optimum")
    assert not kohonen["valid"] and "needs coordinates" in kohonen["refused"]
    nearest, _ = json.loads(run(*arguments, "--no-prove"))
    assert (nearest["gap"], nearest["gap_to"]) == (0, "best tour found")
    with pytest.raises(ValueError, match="needs coordinates"):
        run("three.txt", "--agents", "kohonen")


def test_it_prints_draws_and_saves_without_overwriting(saved, tmp_path):
    name, agents = "[red]$_$", "nearest,hopfield:steps=10"
    file = saved("x,y\n0,0\n3,4.5\n3,0\n0,4.5", f"{name}.csv")
    saved("mine", f"{name}.tour")
    output = run(file, "--agents", agents, "--animate")
    assert f"{name}: 4 cities" in output and "proven optimum" in output
    assert (tmp_path / f"{name}.tour").read_text() == "mine"
    assert read_any(file).length(read_tour(f"{name}-2.tour")) == 15
    with Image.open(f"{name}-2.png") as picture, Image.open(f"{name}-2.gif") as film:
        assert picture.width == 2 * picture.height and film.n_frames > 2
