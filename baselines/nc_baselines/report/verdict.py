"""Which controller to use on each plant, and what to know before using it."""

from collections.abc import Iterator
from typing import Any

from nc_baselines.bench.layout import TUNED_PID
from nc_baselines.report.findings import Findings, rows_of
from nc_baselines.report.table import BLANK, Cell, Table, duration, interval, ratio, share, some

NOTE = (
    "The best agent is chosen on validation episodes, and its figures come from the test episodes. "
    "It is advised only if its whole 95% interval lies below the tuned PID. "
    "A difference inside the interval is a tie."
)
WORTHWHILE = 0.9
WORDS = ("Plant", "Use", "Best agent", "Tied with", "Its price", "Take care")


def headline(found: Findings) -> str:
    picks = [row for row in rows_of(found.by_plant, pick=True) if row["plant"] in found.plants]
    if not picks:
        tours = rows_of(found.by_plant, pick=True)
        names = list(dict.fromkeys(row["agent"] for row in tours))
        return f"Shortest tours: {some(names)}" if tours else "There is no controller to rank"
    advice = list(dict.fromkeys(map(_advice, picks)))
    if advice == [TUNED_PID]:
        settled = not any(map(_is_open, picks))
        return "A tuned PID is enough" if settled else "No agent clearly beats the tuned PID"
    if len(picks) == 1 and picks[0]["yardstick"] == TUNED_PID:
        return f"Use {advice[0]}: it costs {share(1 - picks[0]['iqm'])} less than the tuned PID"
    if len(advice) == 1:
        return f"Use {advice[0]}"
    wins = sum(_advice(pick) != TUNED_PID for pick in picks)
    if found.yardstick != TUNED_PID:
        return "The best controller depends on the plant"
    return f"The tuned PID can be beaten on {wins} of {len(picks)} plants"


def overall(found: Findings) -> str:
    """The one agent to take for all plants."""
    picks, tied = rows_of(found.overall, pick=True), rows_of(found.overall, tied=True)
    if len(found.plants) < 2 or not picks:
        return ""
    (pick,), others = picks, some([row["agent"] for row in tied])
    cost = f"{ratio(pick['iqm'])} times the {found.yardstick}'s cost"
    ties = f", tied with {others}" * bool(tied)
    return f"The best single agent over all plants is {pick['agent']}, at {cost}{ties}."


def verdict(found: Findings) -> Table:
    rows = []
    for pick in rows_of(found.by_plant, pick=True):
        rivals = rows_of(found.by_plant, plant=pick["plant"], complete=True)
        oracle = next((ratio(row["iqm"]) for row in rivals if row["oracle"]), BLANK)
        is_tour = pick["plant"] not in found.plants
        rows.append(
            {
                "Plant": pick["plant"],
                "Use": Cell(_advice(pick), strong=True),
                "Best agent": pick["agent"],
                f"× {found.yardstick}": BLANK if is_tour else ratio(pick["iqm"]),
                "Interval": BLANK if is_tour else interval(pick),
                "Oracle": oracle,
                "Tied with": some([row["agent"] for row in rivals if row["tied"]]),
                "Its price": _tour(pick) if is_tour else _price(pick),
                "Take care": " ".join(_cautions(found, pick, rivals)) or BLANK,
            }
        )
    return Table.of("Verdict", NOTE, rows, WORDS)


def _advice(pick: dict[str, Any]) -> str:
    return TUNED_PID if pick["yardstick"] == TUNED_PID and pick["high"] >= 1 else pick["agent"]


def _is_open(pick: dict[str, Any]) -> bool:
    """Does the interval allow both no gain over the tuned PID and a worthwhile one?"""
    return _advice(pick) == TUNED_PID and pick["low"] < WORTHWHILE


def _tour(pick: dict[str, Any]) -> str:
    return (
        f"{duration(pick['seconds'])} a tour, {pick['iqm'] - 1:z.1%} over the {pick['yardstick']}"
    )


def _price(pick: dict[str, Any]) -> str:
    steps, seconds = pick["steps_used"] + pick["trial_steps"], pick["train_cpu_seconds"]
    return f"{steps:,.0f} steps, {duration(seconds + pick['trial_seconds'])}"


def _cautions(found: Findings, pick: dict[str, Any], rivals: list[Any]) -> Iterator[str]:
    """An interquartile mean hides the worst quarter, so that is told here."""
    name, fair = pick["agent"], [row for row in rivals if not row["oracle"]]
    if _is_open(pick):
        yield f"{name} may be better: more seeds and episodes would tell."
    if _advice(pick) == TUNED_PID and pick["yardstick_failed"] > 0:
        yield f"The tuned PID fails {share(pick['yardstick_failed'])} of episodes."
    if pick["failed"] > 0:
        safe = next((row["agent"] for row in fair if row["failed"] == 0), None)
        yield f"{name} fails {share(pick['failed'])} of episodes" + (
            f"; the best that never fails is {safe}." if safe else "."
        )
    cells = rows_of(found.results.ranking, plant=pick["plant"], agent=name, yardstick=TUNED_PID)
    beats = _advice(pick) != TUNED_PID
    if others := [
        f"{row['scenario']} ({ratio(row['iqm'])}×)"
        for row in cells
        if (row["low"] > 1 if beats else row["high"] < 1)
    ]:
        yield f"{name} {'loses to' if beats else 'beats'} the tuned PID under {some(others)}."
    if not (fair[0]["pick"] or fair[0]["tied"]):
        yield f"{fair[0]['agent']} did better on the test episodes."
    if pick["seeds"] == 1 and pick["steps_used"]:
        yield "One seed: the luck of training is unknown."
