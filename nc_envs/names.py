"""Refusing a misspelt name, with the nearest right one."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


def require_known(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    """Raise ValueError for the first of `names` that is not in `known`."""
    for name in names:
        if name not in known:
            raise ValueError(unknown(kind, name, known))


def unknown(kind: str, name: str, known: Collection[str]) -> str:
    by_lower_case = {option.lower(): option for option in known}
    nearest = get_close_matches(str(name).lower(), by_lower_case, n=1)
    hint = f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
    return f"Unknown {kind} {name!r}.{hint} Known: {', '.join(known) or 'none'}."
