"""Hashes that tell when code has changed, for the compiled-code cache and stored runs."""

import ast
import hashlib
import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

PACKAGES = ("nc_envs", "nc_agents", "nc_baselines")
SOURCE_DIGEST = re.compile(r"source-[0-9a-f]{20}")


def digest(*parts: bytes | str) -> str:
    """A short hash of the parts, in order."""
    total = hashlib.sha256()
    for part in parts:
        total.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return total.hexdigest()[:20]


@cache
def source_digest(*modules: str) -> str:
    """A hash of the modules' source, with all that they import from nc-envs or their own package.

    Comments and formatting do not count.
    """
    roots = {*PACKAGES, *(module.partition(".")[0] for module in modules)}
    sources: dict[str, str] = {}
    pending = list(modules)
    while pending:
        module = pending.pop()
        if module not in sources and module.partition(".")[0] in roots:
            sources[module], imports = _read(module)
            pending += imports
    return "source-" + digest(*(sources[module] for module in sorted(sources)))


@cache
def _read(module: str) -> tuple[str, list[str]]:
    path = locate(module)
    if path is None:
        return "", []
    tree = ast.parse(path.read_bytes())
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    return digest(ast.dump(tree)), list(_imports(tree, package))


def locate(module: str) -> Path | None:
    """The module's file, found without importing it."""
    root, *rest = module.split(".")
    origin = getattr(sys.modules.get(root), "__file__", None)
    if root not in sys.modules and (spec := find_spec(root)):
        origin = spec.origin
    if origin is None:
        return None
    stem = Path(origin).parent.joinpath(*rest)
    paths = [stem.with_suffix(".py"), stem / "__init__.py"] if rest else [Path(origin)]
    return next((path for path in paths if path.suffix == ".py" and path.is_file()), None)


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = package.rsplit(".", node.level - 1)[0] if node.level else None
            module = ".".join(filter(None, [parent, node.module]))
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)
