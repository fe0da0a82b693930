import csv
import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nc_envs.tsp import Instance, read, read_tour, write_tour

SQUARE = """NAME: wrong
TYPE : TSP (a remark)
COMMENT: one
COMMENT: two
DIMENSION: 4
EDGE_WEIGHT_TYPE : EUC_2D
NODE_COORD_SECTION
0001 0 0
3\t3.0e+00 4
2 3 0
4 0 4
"""


@pytest.fixture
def parse(tmp_path):
    def parse(text):
        (tmp_path / "square.tsp").write_bytes(text.encode())
        return read(tmp_path / "square.tsp")

    return parse


def test_published_tours_have_their_published_lengths(data):
    rows = {row["name"]: row for row in csv.DictReader((data / "tsplib/optima.csv").open())}
    tours = 0
    for path in (data / "tsplib").glob("*.*tsp"):
        if path.stem == "linhp318":
            with pytest.raises(ValueError, match="FIXED_EDGES_SECTION"):
                read(path)
            continue
        instance, row = read(path), rows[path.stem]
        assert (instance.cities, instance.metric) == (int(row["n"]), row["edge_weight_type"])
        assert instance.symmetric == (path.suffix == ".tsp")
        if (tour := path.with_suffix(".opt.tour")).exists():
            assert instance.length(read_tour(tour)) == int(row["optimum"])
            tours += 1
    assert tours >= 16


@pytest.mark.parametrize(
    "save",
    [
        str,
        str.lower,
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n") + "EOF",
        lambda text: "My cities\n" + text.replace("\n", "\r"),
    ],
)
def test_ways_of_saving_give_one_instance(parse, save):
    instance = parse(save(SQUARE))
    assert instance.name == "square"
    assert instance.coordinates.tolist() == [[0, 0], [3, 0], [3, 4], [0, 4]]
    assert instance.length([0, 1, 2, 3]) == 14


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("DIMENSION: 4", "DIMENSION: 5", "has 12 numbers"),
        ("DIMENSION: 4", "DIMENSION: 99999999999", "1,000,000 cities"),
        ("DIMENSION: 4", "", "DIMENSION is missing"),
        ("EUC_2D", "XRAY1", "XRAY1"),
        (": TSP", ": CVRP", "CVRP"),
        ("4 0 4\n", "4 0 4\nDEPOT_SECTION\n1\n-1", "DEPOT_SECTION"),
        ("4 0 4", "3 0 4", "each of the cities 1 to 4 once"),
        ("4 0 4", "4 0 4,5", "only numbers"),
        ("4 0 4", "4 0 nan", "row 4 holds nan"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(parse, old, new, message):
    with pytest.raises(ValueError, match=f"square.tsp.*{message}"):
        parse(SQUARE.replace(old, new))


@pytest.mark.parametrize("order", ["ROW", "COL"])
@pytest.mark.parametrize("diagonal", ["", "DIAG_"])
@pytest.mark.parametrize("half", ["UPPER", "LOWER"])
def test_every_triangle_gives_the_matrix(parse, half, diagonal, order):
    matrix = np.triu(np.arange(25).reshape(5, 5), 1)
    matrix += matrix.T
    cells = [(a, b) if order == "ROW" else (b, a) for a in range(5) for b in range(5)]
    kept = [(i, j) for i, j in cells if (diagonal if i == j else (i < j) == (half == "UPPER"))]
    head = f"DIMENSION:5\nEDGE_WEIGHT_TYPE:EXPLICIT\nEDGE_WEIGHT_FORMAT:{half}_{diagonal}{order}"
    body = " ".join(str(matrix[cell]) for cell in kept)
    assert (parse(f"{head}\nEDGE_WEIGHT_SECTION\n{body}").matrix() == matrix).all()


@pytest.mark.parametrize(
    ("metric", "far", "distance"),
    [
        ("EUCLIDEAN", (1.5, 2), 2.5),
        ("EUC_2D", (1.5, 2), 3),
        ("CEIL_2D", (1, 1), 2),
        ("ATT", (30, 40), 16),
        ("MAN_2D", (3, -4), 7),
        ("MAX_2D", (3, -4), 4),
        ("GLOBE", (0, 90), 10_007.56),
    ],
)
def test_distances_by_hand(metric, far, distance):
    assert Instance([(0, 0), far], metric=metric).matrix()[0, 1] == pytest.approx(distance)


@pytest.mark.filterwarnings("error")
def test_a_vast_diagonal_is_ignored(parse):
    head = "DIMENSION: 3\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: LOWER_DIAG_ROW\n"
    assert parse(head + "EDGE_WEIGHT_SECTION\n1e308 1 0 2 4 0").length([0, 1, 2]) == 7


def test_cities_in_space(parse):
    text = "DIMENSION: 2\nEDGE_WEIGHT_TYPE: EUC_3D\nNODE_COORD_SECTION\n1 0 0 0\n2 2 3 6"
    assert parse(text).length([0, 1]) == 14


def test_a_map_is_not_cut_at_the_date_line():
    fiji = Instance([(-17, 179), (-17, -179), (-18, 178)], metric="GLOBE")
    assert np.ptp(fiji.plane, axis=0).max() < 3


@pytest.mark.parametrize("tour", [[0, 1], [0, 1, 1], [1, 2, 3], [0, 1, 2, 0], [0, 1, 2.5], None])
def test_only_a_tour_has_a_length(tour):
    with pytest.raises(ValueError, match="cities 0 to 2 once"):
        Instance([(0, 0), (1, 0), (0, 1)]).length(tour)


@given(st.permutations(range(7)))
def test_a_written_tour_reads_back(tmp_path_factory, tour):
    path = tmp_path_factory.getbasetemp() / "written.tour"
    instance = Instance(np.random.default_rng(0).random((7, 2)))
    write_tour(path, instance, tour)
    assert read_tour(path).tolist() == tour
    assert pickle.loads(pickle.dumps(instance)).length(tour) == instance.length(tour)


ODD_WORDS = [
    "",
    "nan",
    "-1",
    "1e999",
    "99999999999",
    "9" * 5000,
    "\0",
    "²",
    "EOF",
    "EXPLICIT",
    "EUC_3D",
]


@settings(max_examples=300)
@given(st.data())
def test_a_damaged_file_is_read_or_refused_in_a_line(tmp_path_factory, data):
    tour = "DIMENSION: 3\nTOUR_SECTION\n1 3 2 -1"
    reader, text = data.draw(st.sampled_from([(read, SQUARE), (read_tour, tour)]))
    words = re.split(r"(\s)", text)
    for at in data.draw(st.lists(st.integers(0, len(words) - 1), min_size=1, max_size=3)):
        words[at] = data.draw(st.sampled_from(ODD_WORDS))
    path = tmp_path_factory.getbasetemp() / "damaged.tsp"
    path.write_bytes("".join(words).encode())
    try:
        found = reader(path)
    except ValueError as error:
        assert re.fullmatch(re.escape(str(path)) + ": .{10,300}", str(error))
    else:
        tours = [[0, 2, 1]] if words[0] == "DIMENSION:" else [[0, 2, 1], [0, 1]]  # a sound file too
        assert len(found) == 4 if reader is read else found.tolist() in tours


def test_a_tour_that_claims_a_vast_size_is_refused_at_once(tmp_path):
    (tmp_path / "vast.tour").write_text("DIMENSION: 99999999999\nTOUR_SECTION\n1 2 -1")
    with pytest.raises(ValueError, match="from 2 to 1,000,000 cities"):
        read_tour(tmp_path / "vast.tour")
