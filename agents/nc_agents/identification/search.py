"""Choosing a model's kind, orders and delay by its free-run error on validation rows.

This holds the linear candidates, and what all candidates share. `neural` holds the others.
Effort depends on the size of the data and never on the clock, so a seed repeats exactly.
"""

from collections.abc import Callable, Collection
from functools import cached_property, partial

import numpy as np

from nc_agents.identification import lag, orders, shooting, structures
from nc_agents.identification.recurrence import Recurrence
from nc_agents.identification.series import Series, lengths, taps_for, thinned
from nc_agents.identification.settings import Settings
from nc_agents.identification.simulators import Committee, Simulator
from nc_agents.identification.validation import Trial, folds, judge
from nc_envs.arrays import Array

LINEAR_ROWS, NEURAL_ROWS, SCOUTING_ROWS = 100_000, 20_000, 4_000
ARX_ORDERS = (1, 2, 3, 4, 6, 8, 10)
RANKS = {"lag": 0, "arx": 1}  # plus a little for the order; a network has 2


def best(trials: Collection[Trial]) -> Trial:
    return min(trials, key=lambda trial: trial.merit)


class Search:
    def __init__(self, series: Series, settings: Settings, seed: int) -> None:
        self.series, self.settings, self.rng = series, settings, np.random.default_rng(seed)
        self.horizon = settings.horizon or len(series.y)
        self.folds, self.limits = folds(series, self.horizon), orders.limits(series)
        self.inputs, self.outputs = series.u.shape[1], series.y.shape[1]
        self.longest_delay = max(1, min(int(lengths(series.records).max()) // 8, 1000))
        self.paths: dict[int, tuple[Array, Array]] = {}  # the lags of each order, on all rows
        self.rows_fitted, self.least = 0, np.inf

    @cached_property
    def lags(self) -> list[Trial]:
        rows = self.some(self.series.records, LINEAR_ROWS // self.inputs**2 // self.outputs)
        fit = partial(lag.fit_paths, self.series, longest=self.longest_delay)
        self.paths[1] = fit(rows, order=1)
        self.paths[2] = fit(rows, order=2, near=self.paths[1][0])

        def build(order: int, stretches: Array) -> Committee:
            rows = self.some(stretches, LINEAR_ROWS // self.inputs**2 // self.outputs)
            whole = stretches is self.series.records
            paths = self.paths[order] if whole else fit(rows, order, near=self.paths[order][0])
            model = lag.recurrence(*paths, self.limits)
            return Committee((shooting.fit(model, self.series, rows, self.horizon, 0)[0],))

        wanted = (self.settings.order,) if self.settings.order in (1, 2) else (1, 2)
        return [self.trial("lag", f"order {n}", n, partial(build, n)) for n in wanted]

    @cached_property
    def arx(self) -> list[Trial]:
        """Every order and likely delay by least squares, then the best few on free-run error."""
        most = int(lengths(self.series.records).sum()) // (8 * (self.inputs + self.outputs))
        most = min(most, int(lengths(self.series.records).max()) // 4, 60 // self.outputs)
        tried = [n for n in ARX_ORDERS if n <= max(most, 1)]

        def candidate(delays: tuple[int, ...], order: int, refined: bool = False) -> Trial:
            taps = taps_for(np.array(delays), order + (0 in delays))

            def build(stretches: Array) -> Committee:
                rows = self.some(stretches, NEURAL_ROWS)
                model = structures.arx(self.series, rows, taps, order, self.limits)
                if refined:
                    return Committee((self.train(model, rows, 20, 0.3)[0],))
                return Committee((shooting.fit(model, self.series, rows[:50], 25, 0)[0],))

            return self.trial("arx", named(order, delays), order, build)

        wanted = [self.settings.order] if self.settings.order else tried
        rough = {(d, n): candidate(d, n) for d in self.delays for n in wanted}
        ranked = sorted(rough, key=lambda key: rough[key].merit)
        chosen = dict.fromkeys(ranked[:2] + [key for key in ranked if key[1] <= 2][:2])
        return [*rough.values(), *(candidate(*key, refined=True) for key in chosen)]

    @cached_property
    def delays(self) -> list[tuple[int, ...]]:
        """Delays worth trying: none, one sample, and those that ARX and lag fits suggest."""
        if self.settings.delay is not None:
            return [tuple(np.broadcast_to(self.settings.delay, self.inputs).tolist())]
        rows = self.some(self.folds[-1].training, SCOUTING_ROWS)
        found = [orders.delays(self.series, rows, 2, self.longest_delay)]
        for paths, gains in self.paths.values() if self.lags else ():
            strongest = np.abs(gains[:, :-1]).argmax(axis=0)
            found.append(paths[strongest, np.arange(self.inputs), 0].astype(int) + 1)
        usual = [(1,) * self.inputs, (0,) * self.inputs]
        return list(dict.fromkeys(usual + [tuple(delays.tolist()) for delays in found]))

    def train(
        self, model: Recurrence, rows: Array, iterations: int, effort: float
    ) -> tuple[Recurrence, float]:
        """Fit to ever longer free runs, until they are too long for the plant to be predicted."""
        steps, error = affordable(model, rows, iterations, effort), np.inf
        longest = min(self.horizon, int(lengths(rows).max()), 2000)
        for horizon in sorted({min(64, longest), longest}):
            share = 1 if horizon == longest else 2
            longer, worse = shooting.fit(model, self.series, rows, horizon, steps // share)
            if not worse < max(0.25, 3 * error):
                break
            model, error = longer, worse
        return model, error

    def trial(
        self,
        kind: str,
        structure: str,
        order: int,
        build: Callable[[Array], Simulator],
        finish: Callable[[Trial], Simulator] | None = None,
    ) -> Trial:
        fitted = [build(fold.training) for fold in self.folds]
        error, score = judge(self.series, self.folds, fitted)
        rank = RANKS.get(kind, 2) + (order - 1) * (1 if kind == "lag" else 0.1)
        if not fitted[0].taps[:, 1].min():  # feedback can mimic y(k) depending on u(k)
            rank += 5 if error < 0.5 else 50
        self.least = min(self.least, score)
        finish = finish or (lambda _: build(self.series.records))
        return Trial(kind, structure, rank, error, score, fitted, finish)

    def some(self, stretches: Array, most: int) -> Array:
        rows = thinned(self.series, stretches, max(most, SCOUTING_ROWS))
        self.rows_fitted = int(lengths(rows).sum())
        return rows


def affordable(model: Recurrence, rows: Array, iterations: int, effort: float) -> int:
    """Fewer iterations where they would cost more than `effort`, about a second's arithmetic."""
    weights = len(model.weights)
    work = weights * (model.outputs * weights / 4e10 + model.sizes[-1] * (model.size + 8) / 3e9)
    return int(np.clip(effort / (lengths(rows).sum() * work), min(8, iterations), iterations))


def delays_of(taps: Array) -> tuple[int, ...]:
    return tuple(int(taps[taps[:, 0] == i, 1].min()) for i in np.unique(taps[:, 0]))


def listed(numbers: tuple[int, ...], between: str = "/") -> str:
    return between.join(map(str, numbers))


def named(order: int, delays: tuple[int, ...]) -> str:
    return f"order {order}, delay {listed(delays)}"
