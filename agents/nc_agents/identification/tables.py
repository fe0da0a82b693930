"""A text or .xlsx table as people save it, read into named columns."""

import csv
import re
import zlib
from collections import Counter
from io import StringIO
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from nc_envs.names import require_known

MAX_BYTES = 1_000_000_000
HEAD = 200  # lines in which to find the separator and the header
SEPARATORS = ("\t", ";", ",", "|", r"\s+")  # where two fit, the earlier is the separator
UNREADABLE = (pd.errors.ParserError, csv.Error, BadZipFile, zlib.error, KeyError, SyntaxError)
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "?"}
_CELL_ERROR = r"#(N/A|[A-Z]+(/0)?[!?])"  # as spreadsheets write them
_COMMENT = re.compile(rf"^(?!{_CELL_ERROR})#.*", re.MULTILINE)
_DATUM = re.compile(r"[-+−]?[\d.,][\d\s.,:/'eETZz+-]*([AaPp][Mm])?|.*\d:\d\d.*")
_UNIT = re.compile(r"[\[(].*[\])]|\w+/\w+|°\w|deg\w?|[mk]?[smgVAWKN]|sec|min|k?Pa|bar|rad|rpm|%|-|")


def read_table(path: str | Path) -> pd.DataFrame:
    """The rows that hold anything, indexed by their line in the file.

    Titles above the header are passed over. Without a header, columns are named "1", "2", ….
    """
    path = Path(path)
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is a folder or a device, not a file.")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_BYTES // 10**9} GB.")
    try:
        frame = _workbook(path) if path.suffix.lower() in (".xlsx", ".xlsm") else _text(path)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text. Save it as CSV UTF-8, or as .xlsx.") from error
    except UNREADABLE as error:
        raise ValueError(f"{path} is not a readable table: {error}") from error
    return frame.dropna(how="all")


def column(frame: pd.DataFrame, choice: str | int) -> pd.Series:
    """The column of this name, in any letter case, or at this position, counted from 1."""
    names, wanted = list(frame.columns), " ".join(str(choice).split())
    found = [i for i, name in enumerate(names) if name == wanted]
    found = found or [i for i, name in enumerate(names) if name.lower() == wanted.lower()]
    if len(found) > 1:
        raise ValueError(f"Several columns are called {wanted!r}. Choose one by its position.")
    if not found and re.fullmatch(r"-?\d+", wanted):
        if not 1 <= int(wanted) <= len(names):
            raise ValueError(f"There is no column {wanted}: positions run from 1 to {len(names)}.")
        found = [int(wanted) - 1]
    if not found:
        require_known("column", [wanted], names)
    return frame.iloc[:, found[0]]


def numbers(cells: pd.Series, decimal: str | None = None) -> pd.Series:
    """The column as floats, with NaN where it is empty. `decimal` is "." or ",", or is inferred."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"The decimal mark is '.' or ',', not {decimal!r}.")
    if cells.dtype.kind in "biuf" and decimal != ",":
        return _finite(cells.astype(float), cells)
    text = cells.astype("string").str.strip()
    text = text.mask(text.str.lower().isin(MISSING))
    plain = text.str.replace("−", "-").str.replace(
        r"(?<=\d)[ '\xa0\u202f](?=\d{3})", "", regex=True
    )
    if plain.str.contains(",").any() or decimal == ",":
        mark = decimal or _decimal_mark(plain.dropna())
        group = re.escape("," if mark == "." else ".")
        grouped = plain.str.fullmatch(rf"[-+]?[1-9]\d?\d?({group}\d\d\d)+({re.escape(mark)}\d*)?")
        plain = plain.mask(grouped.fillna(False), plain.str.replace(group, "", regex=True))
        plain = plain.str.replace(mark, ".")
    values = pd.to_numeric(plain, errors="coerce").astype(float)
    return _finite(values.mask(values.isna() & text.notna(), np.inf), cells)


def _finite(values: pd.Series, cells: pd.Series) -> pd.Series:
    if (bad := np.isinf(values)).any():
        row = bad.idxmax()
        raise ValueError(f"Row {row}: {str(cells[row])!r} in {cells.name!r} is not a number.")
    return values


def _decimal_mark(text: pd.Series) -> str:
    commas = text[text.str.contains(",")]
    if not commas.str.fullmatch(r"[-+]?[1-9]\d?\d?(,\d\d\d)+(\.\d*)?").all():
        return ","
    if text.str.contains(".", regex=False).any():
        return "."
    raise ValueError(
        f"Row {commas.index[0]}: in {commas.iloc[0]!r} the comma may mark decimals or thousands. "
        "Give the decimal mark (--decimal)."
    )


def _workbook(path: Path) -> pd.DataFrame:
    sheets = pd.read_excel(path, header=None, sheet_name=None, engine="openpyxl")
    sheet = max(sheets.values(), key=len)
    rows = sheet.head(HEAD).astype("string").fillna("").to_numpy().tolist()
    first, names = _layout(rows, path)
    return _labelled(sheet.iloc[first:].infer_objects(), first, names)


def _text(path: Path) -> pd.DataFrame:
    with path.open(encoding="utf-8-sig") as file:
        lines = list(islice(file, HEAD))
    splits = {separator: [_cells(line, separator) for line in lines] for separator in SEPARATORS}
    separator = max(splits, key=lambda separator: _agreement(splits[separator]))
    first, names = _layout(splits[separator], path)
    text = path.read_text(encoding="utf-8-sig").split("\n", first)[-1]
    frame = pd.read_csv(
        StringIO(_COMMENT.sub("", text)),
        sep=separator,
        names=range(len(names) + 1),
        index_col=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
    )
    if (extra := frame.pop(len(names)).notna()).any():
        raise ValueError(f"Row {first + extra.idxmax() + 1} has more cells than the rows before.")
    return _labelled(frame, first, names)


def _cells(line: str, separator: str) -> list[str]:
    if len(separator) > 1:
        line, separator = " ".join(line.split()), " "
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _is_data(row: list[str]) -> bool:
    filled = [cell.strip() for cell in row if cell.strip()]
    data = sum(bool(_DATUM.fullmatch(cell)) for cell in filled)
    return data >= 2 and not _COMMENT.match(filled[0])


def _agreement(rows: list[list[str]]) -> int:
    """How well a separator fits: 2 if it splits many rows into numbers, 1 if it splits any."""
    count = sum(map(_is_data, rows))
    return (count > 0) + (6 * count > len(rows))


def _layout(rows: list[list[str]], path: Path) -> tuple[int, list[str]]:
    """Where the data begin, and the columns' names."""
    data = [i for i, row in enumerate(rows) if _is_data(row)]
    if not data:
        raise ValueError(f"{path} has no rows of data: none has two numbers side by side.")
    filled = {i: n for i, row in enumerate(rows) if (n := sum(bool(c.strip()) for c in row))}
    width = Counter(len(rows[i]) for i in data).most_common(1)[0][0]
    words = Counter(sum(map(_is_word, rows[i])) for i in data).most_common(1)[0][0]
    first = next(i for i in data if sum(map(_is_word, rows[i])) <= words)
    above = [i for i in filled if i < first]

    def is_faulty_data(row: list[str]) -> bool:
        cells = [cell.strip() for cell in row if cell.strip()]
        under_names = len(above) > 1 and filled[above[-2]] == width and _is_data(row)
        faulty = under_names or not _is_word(cells[0]) or bool(re.match(_CELL_ERROR, cells[0]))
        return len(row) == width and faulty and any(map(_DATUM.fullmatch, cells))

    def is_units(row: list[str]) -> bool:
        return all(_UNIT.fullmatch(cell.strip()) for cell in row)

    while above and is_faulty_data(rows[above[-1]]):
        first = above.pop()
    if len(above) > 1 and is_units(rows[above[-1]]) and filled[above[-2]] >= filled[above[-1]]:
        above.pop()
    used = max(filled[i] for i in data if i >= first)
    titled = above and filled[above[-1]] >= max(2, used // 2) and len(rows[above[-1]]) <= width + 1
    names = [" ".join(cell.lstrip("#").split()) for cell in rows[above[-1]]] if titled else []
    names += [""] * (max(width, len(rows[first])) - len(names))
    return first, [name or str(i + 1) for i, name in enumerate(names)]


def _is_word(cell: str) -> bool:
    return cell.strip().lower() not in MISSING and not _DATUM.fullmatch(cell.strip())


def _labelled(frame: pd.DataFrame, first: int, names: list[str]) -> pd.DataFrame:
    return frame.set_axis(names, axis=1).set_axis(first + 1 + np.arange(len(frame)))
