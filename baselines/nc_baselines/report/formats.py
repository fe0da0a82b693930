"""Tables as CSV, Markdown and LaTeX. In each, a user's text stays text."""

import re

import pandas as pd

from nc_baselines.report.table import Cell, Table

LATEX = {char: "\\" + char for char in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after the end of a row, either would be read as its option
    "*": "{*}",
    "×": r"$\times$",
    "µ": r"$\mu$",
    "–": "--",
}
LONG = 40  # characters, above which a LaTeX column wraps


def csv(table: pd.DataFrame, digits: int | None = None) -> str:
    """A name that a spreadsheet would run as a formula gets an apostrophe before it."""
    texts = table.select_dtypes(exclude=["number", "bool"])
    inert = {name: texts[name].map({x: _inert(x) for x in texts[name].unique()}) for name in texts}
    table = table.assign(**inert).rename(columns=_inert)
    return table.to_csv(index=False, float_format=digits and f"%.{digits}g", lineterminator="\n")


def markdown(table: Table) -> str:
    def cell(one: Cell) -> str:
        return f"**{plain(one.text)}**" if one.strong else plain(one.text)

    rule = ["---" if i in table.words else "--:" for i in range(len(table.header))]
    rows = [map(plain, table.header), rule, *(map(cell, row) for row in table.rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def plain(text: str) -> str:
    """Markdown that shows `text` as it is."""
    text = re.sub(r"[\\`*_\[\]|$~#]", r"\\\g<0>", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def latex(table: Table) -> str:
    """A `tabular` with the rules of the package booktabs."""

    def cell(one: Cell) -> str:
        text = " ".join(one.text.split()).translate(str.maketrans(LATEX))
        return rf"\textbf{{{text}}}" if one.strong else text

    def kind(i: int) -> str:
        wraps = any(len(row[i].text) > LONG for row in table.rows)
        return r"p{0.25\linewidth}" if wraps else "l" if i in table.words else "r"

    head, *rows = (
        " & ".join(map(cell, row)) + r" \\" for row in [map(Cell, table.header), *table.rows]
    )
    begin = rf"\begin{{tabular}}{{{''.join(map(kind, range(len(table.header))))}}}"
    lines = [begin, r"\toprule", head, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
    return "\n".join([f"% {cell(Cell(table.note))}", *lines, ""])


def _inert(text: object) -> str:
    return re.sub(r"^(?=\s*[=+\-@]|[\t\r])", "'", str(text))
