"""Files that earlier releases saved go on opening, and damaged ones are refused."""

import json
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plants import wiggle

import nc_agents
from nc_agents import storage

SAVED = Path(__file__).parent / "saved"
FILES = sorted(path for path in SAVED.glob("*/*") if path.suffix in (".nca", ".model"))
# Damage to the others would compile a law anew for each altered shape.
DAMAGED = [path for path in FILES if path.stem in ("pid", "ppo", "narx", "lstm")]
JUNK = [None, "abc", -1, 0, 3, 2.5, float("nan"), 10**6, 10**30, [], [10**5, 10**5], {}, True]
CHANGES = {
    "emptied": lambda a: np.ravel(a)[:0],
    "cut": lambda a: np.ravel(a)[:1],
    "doubled": lambda a: np.array([a, a]),
    "negative": lambda a: -1 - np.abs(a),
    "vast": lambda a: a + 10**9,
    "next": lambda a: a + 1,
    "NaN": lambda a: a * np.nan,
    "retyped": lambda a: a.astype(np.int64 if a.dtype.kind == "f" else float),
}


def kind(path):
    return "agent" if path.suffix == ".nca" else "model"


def opened(path):
    return nc_agents.load(path) if kind(path) == "agent" else nc_agents.load_model(path)


def behaviour(loaded):
    if isinstance(loaded, nc_agents.Agent):
        rows = wiggle(6, *loaded.interface.observation_space.shape)
        return np.ravel([loaded.act(obs) for obs in rows])
    return loaded.simulate(wiggle(8), [0.1, 0.2])[2:]


def places(value, at=()):
    """The path to every part of a header."""
    parts = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    return [place for key, part in parts for place in [(*at, key), *places(part, (*at, key))]]


def works_or_is_refused(path):
    try:
        loaded = opened(path)
    except ValueError as error:
        assert str(path) in str(error) and len(str(error)) < 2000
    else:
        assert np.isfinite(behaviour(loaded)).all()


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_file_of_an_earlier_release_behaves_as_it_did(path):
    expected = json.loads(path.with_name("expected.json").read_text())[path.name]
    np.testing.assert_allclose(behaviour(opened(path)), expected, atol=1e-5)


@settings(max_examples=100)
@given(st.sampled_from(DAMAGED), st.floats(0, 1, exclude_max=True), st.integers(0, 8))
def test_a_flipped_bit_or_a_cut_never_changes_behaviour_silently(tmp_path_factory, source, at, bit):
    path = tmp_path_factory.getbasetemp() / source.name
    opened(source).save(path)
    content = bytearray(path.read_bytes())
    at = int(at * len(content))
    content[at:] = b"" if bit == 8 else bytes([content[at] ^ 1 << bit]) + content[at + 1 :]
    path.write_bytes(content)
    try:
        loaded = opened(path)
    except ValueError as error:
        assert str(path) in str(error)
    else:
        np.testing.assert_array_equal(behaviour(loaded), behaviour(opened(source)))


@settings(max_examples=200)
@given(st.sampled_from(DAMAGED), st.data())
def test_a_rewritten_file_works_or_is_refused(tmp_path_factory, source, data):
    header, arrays = storage.read(source, kind(source), 1)
    if data.draw(st.booleans()):
        *parents, key = data.draw(st.sampled_from(places(header)))
        reduce(getitem, parents, header)[key] = data.draw(st.sampled_from(JUNK))
    else:
        name = data.draw(st.sampled_from(sorted(arrays)))
        arrays[name] = CHANGES[data.draw(st.sampled_from(list(CHANGES)))](arrays[name])
    path = tmp_path_factory.getbasetemp() / source.name
    storage.write(path, kind(source), 1, header, arrays)
    works_or_is_refused(path)


def test_a_model_whose_mean_is_outside_its_range_is_refused(tmp_path):
    header, arrays = storage.read(SAVED / "0.1/narx.model", "model", 1)
    header["model"]["inputs"]["mean"] = [1e308]
    storage.write(tmp_path / "far.model", "model", 1, header, arrays)
    with pytest.raises(ValueError, match="a mean in it"):
        nc_agents.load_model(tmp_path / "far.model")


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (("interface", "observation_space", "shape"), [10**5, 10**5], "size of a space"),
        (("interface", "layout", "preview"), 10**9, "layout does not fit"),
    ],
)
def test_a_header_with_vast_shapes_is_refused_before_they_are_built(
    tmp_path, place, value, message
):
    header, arrays = storage.read(SAVED / "0.1/ppo.nca", "agent", 1)
    reduce(getitem, place[:-1], header)[place[-1]] = value
    storage.write(tmp_path / "vast.nca", "agent", 1, header, arrays)
    with pytest.raises(ValueError, match=message):
        nc_agents.load(tmp_path / "vast.nca")
