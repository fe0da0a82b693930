"""nc-envs list"""

import ast
from enum import StrEnum
from functools import cache
from typing import Annotated, Any

import typer

from nc_envs.digest import locate
lazy from nc_agents.registry import sources as agents
lazy from nc_envs.registry import sources


class Kind(StrEnum):
    plants = "plants"
    agents = "agents"


def listing(kind: Annotated[Kind | None, typer.Argument(help="Only these.")] = None) -> None:
    """List the plants and the agents."""
    if kind is not Kind.agents:
        _show("Plants", sources())
    if kind is not Kind.plants:
        _show("Agents", agents())


def _show(title: str, sources: dict[str, Any]) -> None:
    print(f"{title}:")
    for name, source in sources.items():
        print(f"  {name:<{max(map(len, sources))}}  {_summary(source)}".rstrip())


def _summary(source: Any) -> str:
    """The first line of the docstring of "module:name", read without importing torch or Numba."""
    module, _, name = source.partition(":") if isinstance(source, str) else ("", "", "")
    return (_docstrings(module).get(name) or "").partition("\n")[0] if name else ""


@cache
def _docstrings(module: str) -> dict[str, str | None]:
    path = locate(module)
    return {
        node.name: ast.get_docstring(node)
        for node in (ast.parse(path.read_bytes()).body if path else ())
        if isinstance(node, ast.ClassDef | ast.FunctionDef)
    }
