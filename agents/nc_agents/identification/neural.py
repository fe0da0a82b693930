"""The neural candidates of a search: NARX, state-space and recurrent models."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nc_agents.identification import shooting, structures
from nc_agents.identification.recurrence import DECAY, Recurrence
from nc_agents.identification.search import (
    LINEAR_ROWS,
    NEURAL_ROWS,
    SCOUTING_ROWS,
    Search,
    affordable,
    best,
    delays_of,
    listed,
    named,
)
from nc_agents.identification.series import Series, taps_for, thinned
from nc_agents.identification.simulators import Committee, Simulator
from nc_agents.identification.validation import Trial, judge
from nc_envs.arrays import Array
from nc_envs.plant import MAX_STATES
lazy from nc_agents.identification.through_time import fit_stack, with_encoder

FAMILIES = {"narx": "bp", "narx-rbf": "rbf", "narx-dbn": "dbn", "state-space": "bp"}
LARGE = {"narx": (14, 8), "narx-rbf": (24,), "narx-dbn": (14, 8), "state-space": (14,)}
SHAPES = {  # (order, lags of each input), by whether there are hidden states and the log is short
    (False, True): [(2, 2), (1, 1), (3, 3), (4, 4)],
    (False, False): [(2, 2), (1, 1), (3, 3), (4, 4), (6, 6)],
    (True, True): [(3, 1), (3, 2)],  # a spare state makes a fit less likely to stick
    (True, False): [(2, 1), (3, 1), (2, 2)],
}
BLENDED = ("arx", "narx", "state-space")
COMMITTEE_WEIGHTS = 1800  # in all, which bounds the cost of a step of the plant


@dataclass(frozen=True)
class Design:
    kind: str
    delays: tuple[int, ...]
    order: int
    lags: int  # of each input
    hidden: tuple[int, ...]
    large: bool = False  # it gets more rows and iterations
    decay: float = DECAY
    members: int = 1  # fitted for each fold


def trials(search: Search, kind: str, contested: bool) -> list[Trial]:
    """Small networks scout the orders and delays, and the best go on to a final round.

    Where kinds are `contested`, one whose scouts are far behind is given up.
    """
    delays = delays_of(best(search.arx).fitted[0].taps)
    if kind not in FAMILIES:
        return [_recurrent(search, kind, delays)]
    settings, short = search.settings, len(search.folds) > 1
    shapes = SHAPES[kind == "state-space", short]
    if settings.order:
        shapes = [(settings.order, 1 if kind == "state-space" else settings.order)]
    small = settings.hidden or ((8, 6) if kind == "narx-dbn" else (8,))
    scouts: dict[Design, Trial] = {}

    def ranked(designs: list[Design]) -> list[Design]:
        scouts.update({d: _network(search, d) for d in dict.fromkeys(designs) if d not in scouts})
        return sorted(scouts, key=lambda design: scouts[design].merit)

    size = 3 if short and search.series.y.size <= 1500 else 1
    first = ranked(
        [Design(kind, d, *shapes[0], small, members=size) for d in (search.delays[0], delays)]
    )[0]
    leaders = ranked([replace(first, order=order, lags=lags) for order, lags in shapes])[:2]
    if contested and scouts[leaders[0]].score > (2 if short else 1.5) * search.least:
        return list(scouts.values())
    large = replace(leaders[0], hidden=settings.hidden or LARGE[kind], large=True, members=1)
    large = replace(large, decay=DECAY / 10 if settings.horizon else DECAY)
    finalists = [large] if not short or kind != "state-space" else []
    if settings.horizon and large.order > 2 and not settings.order:
        finalists.append(replace(large, order=2, lags=min(large.lags, 2)))
    members = min(9, 10_000 // search.series.y.size) if short and not settings.horizon else 1
    if members < 2:
        return [*scouts.values(), *(_network(search, design) for design in finalists)]
    finalists += [replace(design, members=members) for design in leaders]
    finalists += [replace(leaders[0], decay=20 * DECAY)]
    return [_network(search, design) for design in finalists]


def _network(search: Search, design: Design) -> Trial:
    def build(stretches: Array) -> Committee:
        rows = search.some(stretches, NEURAL_ROWS if design.large else SCOUTING_ROWS)
        return Committee(tuple(_member(search, design, rows) for _ in range(design.members)))

    name = f"{named(design.order, design.delays)}, {listed(design.hidden, '+')} hidden units"
    name += ", smoothed" * (design.decay > DECAY)
    return search.trial(design.kind, name, design.order, build, lambda t: _final(search, design, t))


def _member(search: Search, design: Design, rows: Array) -> Recurrence:
    series, family = search.series, FAMILIES[design.kind]
    effort = 3.0 / len(search.folds) if design.large else 0.15
    taps = taps_for(np.array(design.delays), design.lags + (0 in design.delays))
    model = structures.arx(series, rows, taps, design.order, search.limits)
    if design.kind == "state-space":
        model = structures.state_space(model, series, rows)
        model = shooting.fit(model, series, rows, min(2000, search.horizon), 15)[0]
    model = structures.with_network(model, series, rows, family, design.hidden, search.rng)
    model = model.replace(decay=design.decay)
    if design.kind != "state-space" and (design.large or len(search.folds) == 1):
        model = shooting.fit_one_step(model, series, rows, affordable(model, rows, 150, effort))
    iterations = 150 if design.large else 60 if design.kind == "state-space" else 30
    return search.train(model, rows, iterations, effort)[0]


def _final(search: Search, design: Design, trial: Trial) -> Committee:
    """A committee fitted to different parts of a short log, or else one model fitted to all of it.

    A near-exact model needs no committee, and the members of an unstable one would drift apart.
    """
    rows, fitted = search.some(search.series.records, NEURAL_ROWS), list[Any](trial.fitted)
    members = [m for each in zip(*(c.members for c in fitted), strict=True) for m in each]
    if len(search.folds) > 1 and 0.03 < trial.error < 0.5 and not search.settings.horizon:
        most = min(COMMITTEE_WEIGHTS // len(members[0].weights), MAX_STATES // 2 // members[0].size)
        members += [_member(search, design, rows) for _ in range(min(most - len(members), 5))]
        members = members[: max(most, 1)]
    else:
        fits = [search.train(m, rows, 100, 3.0 / len(fitted)) for m in members[: len(fitted)]]
        members = [min(fits, key=lambda fit: fit[1])[0]]
        if not search.settings.horizon and trial.error < 0.5:
            members = [_fenced(members[0], search.series)]
    return Committee(tuple(members))


def _fenced(model: Recurrence, series: Series) -> Recurrence:
    """The model, stopped just past the data's range on a side where it has a cliff there.

    It has one if held inputs a little inside their range keep it within the data, and inputs at
    the edge send it far beyond, where a network knows nothing.
    """
    seen = np.array([np.nanmin(series.y, axis=0), np.nanmax(series.y, axis=0)])
    outward = np.outer([-1, 1], np.ptp(seen, axis=0))
    ends = np.repeat([series.u.max(axis=0), series.u.min(axis=0)] * 2, 1000, axis=0)

    def excess(reach: float) -> Array:
        u = ends.mean(axis=0) + reach * (ends - ends.mean(axis=0))
        held = Series(u, np.zeros((len(u), model.outputs)), np.array([[0, len(u)]]))
        y = model.run(held, held.records, np.zeros((1, model.size)))[0, :, : model.outputs]
        return (np.array([y.min(axis=0), y.max(axis=0)]) - seen) / outward

    cliff, limits = (excess(0.9) < 0.02) & (excess(1.02) > 0.15), model.limits.copy()
    own = limits[:, : model.outputs]
    own[cliff] = (seen + 0.002 * outward).clip(*own)[cliff]
    return model.replace(limits=limits)


def blend(search: Search, rivals: list[Trial]) -> list[Trial]:
    """The mean of the two best kinds, where a short log can hardly tell them apart."""
    kinds = [[trial for trial in rivals if trial.kind == kind] for kind in BLENDED]
    pair = sorted(map(best, filter(None, kinds)), key=lambda trial: trial.merit)[:2]
    fits = [list[Any](trial.fitted) for trial in pair]
    shallow = all(len(fit[0].members[0].sizes) == 3 for fit in fits)
    if len(pair) < 2 or len(search.folds) == 1 or search.settings.horizon or not shallow:
        return []
    if pair[1].score > 1.5 * pair[0].score or not 0.03 < pair[0].error < 0.5:
        return []
    fitted = list[Simulator](
        Committee.of_parties([c.members for c in each]) for each in zip(*fits, strict=True)
    )

    def finish(_: Trial) -> Committee:
        parties = [final.members for final in list[Any](trial.finish(trial) for trial in pair)]
        return Committee.of_parties([party[: 2 * len(party) // 3 + 1] for party in parties])

    name = " and ".join(f"{trial.kind} ({trial.structure})" for trial in pair)
    rank = min(trial.rank for trial in pair) + 0.25
    return [Trial("blend", name, rank, *judge(search.series, search.folds, fitted), fitted, finish)]


def finished(search: Search, trial: Trial) -> Simulator:
    """The trial's final model. One with hidden states learns to guess them from a window."""
    simulator = trial.finish(trial)
    if not isinstance(simulator, Committee) or "state-space" not in trial.kind + trial.structure:
        return simulator

    rows = thinned(search.series, search.series.records, NEURAL_ROWS)
    return with_encoder(simulator, search.series, rows, search.rng)


def _recurrent(search: Search, kind: str, delays: tuple[int, ...]) -> Trial:
    hidden, taps = search.settings.hidden or (16,), taps_for(np.array(delays), 2)

    def build(stretches: Array) -> Simulator:
        rows = search.some(stretches, LINEAR_ROWS)
        return fit_stack(search.series, rows, taps, kind, hidden, search.rng, search.settings.steps)

    return search.trial(kind, f"delay {listed(delays)}, {listed(hidden, '+')} units", 1, build)
