"""Refusing a misspelt name, with the nearest right one."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

LONGEST = 80  # of a name in a message


def require_known(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    """Raise ValueError for the first of `names` that is not in `known`."""
    for name in names:
        if name not in list(known):  # which a name of any type can be looked up in
            raise ValueError(unknown(kind, name, known))


def unknown(kind: str, name: str, known: Collection[str]) -> str:
    by_lower_case = {option.lower(): option for option in known}
    name = name[:LONGEST] if isinstance(name, str) else name
    nearest = get_close_matches(str(name).lower(), by_lower_case, n=1)
    hint = f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
    return f"Unknown {kind} {name!r}.{hint} Known: {', '.join(known) or 'none'}."
