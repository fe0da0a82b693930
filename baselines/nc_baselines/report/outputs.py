"""The files that are made from a folder's runs."""

from pathlib import Path

import pandas as pd

from nc_baselines.bench.results import Results
from nc_baselines.report.page import page
from nc_envs.files import write_whole


def write_all(results: Results) -> None:
    publish(results, results.folder)
    write_whole(results.folder / "episodes.csv", _csv(results.episodes).encode())
    write_whole(results.folder / "report.html", page(results).encode())


def publish(results: Results, folder: Path) -> None:
    write_whole(folder / "ranking.csv", _csv(results.ranking).encode())


def _csv(table: pd.DataFrame) -> str:
    """A name that a spreadsheet would run as a formula gets an apostrophe before it."""
    names = table[["plant", "agent", "scenario"]].astype(str)
    return table.assign(**names.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)).to_csv(index=False)
