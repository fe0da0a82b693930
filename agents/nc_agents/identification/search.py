"""Choosing a model's kind, orders and delay by its free-run error on validation rows.

Effort depends on the size of the data and never on the clock, so a seed repeats exactly.
"""

from collections.abc import Callable, Collection
from functools import cached_property, partial
from itertools import cycle, islice

import numpy as np

from nc_agents.identification import lag, orders, shooting, structures
from nc_agents.identification.recurrence import DECAY, Recurrence
from nc_agents.identification.series import Series, lengths, taps_for, thinned
from nc_agents.identification.settings import Settings
from nc_agents.identification.simulators import Committee, Simulator
from nc_agents.identification.validation import Trial, folds, judge
from nc_envs.arrays import Array
from nc_envs.plant import MAX_STATES

LINEAR_ROWS, NEURAL_ROWS, SCOUTING_ROWS = 100_000, 20_000, 4_000
ARX_ORDERS = (1, 2, 3, 4, 6, 8, 10)
MARGIN = 1.02  # the factor by which each step up in rank must improve the score
RANKS = {"lag": 0, "arx": 1}  # plus a little for the order; a network has 2
MEMBERS = 16  # about so many, each fitted to a part of it, make up the model of a short log
FAMILIES = {"narx": "bp", "narx-rbf": "rbf", "narx-dbn": "dbn", "state-space": "bp"}


def best(trials: Collection[Trial]) -> Trial:
    return min(trials, key=lambda trial: (trial.score + 1e-4) * MARGIN**trial.rank)


class Search:
    def __init__(
        self, series: Series, settings: Settings, seed: int, contested: bool = False
    ) -> None:
        self.contested = contested  # between kinds, so that one far behind can be given up
        self.series, self.settings, self.rng = series, settings, np.random.default_rng(seed)
        self.horizon = settings.horizon or len(series.y)
        self.folds, self.limits = folds(series, self.horizon), orders.limits(series)
        self.inputs, self.outputs = series.u.shape[1], series.y.shape[1]
        self.longest_delay = max(1, min(int(lengths(series.records).max()) // 8, 1000))
        self.paths: dict[int, tuple[Array, Array]] = {}  # the lags of each order, on all rows
        self.rows_fitted, self.least = 0, np.inf

    def trials(self, kind: str) -> list[Trial]:
        if kind in FAMILIES:
            return self._neural(kind)
        if kind in ("rnn", "lstm"):
            return [self._recurrent(kind)]
        return self.arx if kind == "arx" else self.lags

    @cached_property
    def lags(self) -> list[Trial]:
        rows = self._some(self.series.records, LINEAR_ROWS // self.inputs**2 // self.outputs)
        fit = partial(lag.fit_paths, self.series, longest=self.longest_delay)
        self.paths[1] = fit(rows, order=1)
        self.paths[2] = fit(rows, order=2, near=self.paths[1][0])

        def build(order: int, stretches: Array) -> Committee:
            rows = self._some(stretches, LINEAR_ROWS // self.inputs**2 // self.outputs)
            whole = stretches is self.series.records
            paths = self.paths[order] if whole else fit(rows, order, near=self.paths[order][0])
            model = lag.recurrence(*paths, self.limits)
            return Committee((shooting.fit(model, self.series, rows, self.horizon, 0)[0],))

        wanted = (self.settings.order,) if self.settings.order in (1, 2) else (1, 2)
        return [self._try("lag", f"order {n}", n, partial(build, n)) for n in wanted]

    @cached_property
    def arx(self) -> list[Trial]:
        """Every order and likely delay by least squares, then the best few on free-run error."""
        most = int(lengths(self.series.records).sum()) // (8 * (self.inputs + self.outputs))
        most = min(most, int(lengths(self.series.records).max()) // 4, 60 // self.outputs)
        tried = [n for n in ARX_ORDERS if n <= max(most, 1)]

        def trial(delays: tuple[int, ...], order: int, refined: bool = False) -> Trial:
            taps = taps_for(np.array(delays), order + (0 in delays))

            def build(stretches: Array) -> Committee:
                rows = self._some(stretches, NEURAL_ROWS)
                model = structures.arx(self.series, rows, taps, order, self.limits)
                if refined:
                    return Committee((self._train(model, rows, 20, 0.3)[0],))
                return Committee((shooting.fit(model, self.series, rows[:50], 25, 0)[0],))

            return self._try("arx", _named(order, delays), order, build)

        wanted = [self.settings.order] if self.settings.order else tried
        rough = {(d, n): trial(d, n) for d in self._delays for n in wanted}
        ranked = sorted(rough, key=lambda key: rough[key].score * MARGIN ** rough[key].rank)
        chosen = dict.fromkeys(ranked[:2] + [key for key in ranked if key[1] <= 2][:2])
        return [*rough.values(), *(trial(*key, refined=True) for key in chosen)]

    @cached_property
    def _delays(self) -> list[tuple[int, ...]]:
        """Delays worth trying: none, one sample, and those that ARX and lag fits suggest."""
        if self.settings.delay is not None:
            return [tuple(np.broadcast_to(self.settings.delay, self.inputs).tolist())]
        rows = self._some(self.folds[-1].training, SCOUTING_ROWS)
        found = [orders.delays(self.series, rows, 2, self.longest_delay)]
        self.trials("lag")
        for paths, gains in self.paths.values():
            strongest = np.abs(gains[:, :-1]).argmax(axis=0)
            found.append(paths[strongest, np.arange(self.inputs), 0].astype(int) + 1)
        usual = [(1,) * self.inputs, (0,) * self.inputs]
        return list(dict.fromkeys(usual + [tuple(delays.tolist()) for delays in found]))

    def _neural(self, kind: str) -> list[Trial]:
        """Small networks scout the orders and delays; then a smoother or a larger one is tried."""
        delays = [self._delays[0], _delays_of(best(self.arx).fitted[0].taps)]
        if kind == "state-space":
            shapes = [(2, 1), (3, 1), (2, 2)]
        else:
            shapes = [(1, 1), (2, 2), (3, 3), (4, 4)] + [(6, 6)] * (len(self.folds) == 1)
        if order := self.settings.order:
            shapes = [(order, 1 if kind == "state-space" else order)]
        small = self.settings.hidden or ((8, 6) if kind == "narx-dbn" else (8,))
        trial = partial(self._network, kind)
        first = {d: trial(d, *shapes[len(shapes) // 3], small, True) for d in dict.fromkeys(delays)}
        delay = next(d for d in first if first[d] is best(first.values()))
        scouts = dict.fromkeys(shapes[len(shapes) // 3 :][:1], first[delay])
        scouts |= {s: trial(delay, *s, small, True) for s in shapes if s not in scouts}
        shape = next(s for s in scouts if scouts[s] is best(scouts.values()))
        if len(self.folds) > 1:
            return [*scouts.values(), trial(delay, *shape, small, True, 20 * DECAY)]
        if scouts[shape].score > 1.5 * self.least and self.contested:
            return list(scouts.values())
        large = self.settings.hidden or {"narx-rbf": (24,), "state-space": (14,)}.get(kind, (14, 8))
        return [*scouts.values(), trial(delay, *shape, large, False)]

    def _network(
        self,
        kind: str,
        delays: tuple[int, ...],
        order: int,
        count: int,
        hidden: tuple[int, ...],
        scout: bool,
        decay: float = DECAY,
    ) -> Trial:
        series, taps = self.series, taps_for(np.array(delays), count + (0 in delays))
        most, effort = (SCOUTING_ROWS, 0.15) if scout else (NEURAL_ROWS, 2.0)

        def member(rows: Array) -> tuple[Recurrence, float]:
            model = structures.arx(series, rows, taps, order, self.limits)
            if kind == "state-space":
                model = structures.state_space(model, series, rows)
                model = shooting.fit(model, series, rows, min(200, self.horizon), 10)[0]
            model = structures.with_network(model, series, rows, FAMILIES[kind], hidden, self.rng)
            model = model.replace(decay=decay)
            if kind != "state-space" and len(self.folds) == 1:
                steps = _affordable(model, rows, 150, effort)
                model = shooting.fit_one_step(model, series, rows, steps)
            return self._train(model, rows, 50 if scout else 100, effort)

        def finish(trial: Trial) -> Committee:
            rows = self._some(series.records, NEURAL_ROWS)
            members = [m for fitted in trial.fitted for m in fitted.members]  # type: ignore[attr-defined]
            if len(self.folds) == 1:
                members = [self._train(members[0], rows, 100, 2.0)[0]]
            elif trial.error < 0.5:
                size = min(MEMBERS // self.outputs + 1, (MAX_STATES - 100) // members[0].size)
                parts = cycle([series.records, *(fold.training for fold in self.folds)])
                members += [member(part)[0] for part in islice(parts, max(size - len(members), 0))]
                members = members[::-1][:size]
            else:  # the members of an unstable model would drift apart under any controller
                members = [min((member(rows) for _ in range(4)), key=lambda fit: fit[1])[0]]
            if kind != "state-space":
                return Committee(tuple(members))
            from nc_agents.identification.through_time import with_encoder

            return with_encoder(Committee(tuple(members)), series, rows, self.rng)

        def build(stretches: Array) -> Committee:
            rows = self._some(stretches, most)
            size = 3 if len(self.folds) > 1 and len(series.y) * self.outputs <= 1500 else 1
            return Committee(tuple(member(rows)[0] for _ in range(size)))

        name = f"{_named(order, delays)}, {'+'.join(map(str, hidden))} hidden units"
        name += ", smoothed" * (decay > DECAY)
        return self._try(kind, name, order, build, finish)

    def _recurrent(self, kind: str) -> Trial:
        from nc_agents.identification.through_time import fit_stack

        delays, hidden = _delays_of(best(self.arx).fitted[0].taps), self.settings.hidden or (16,)
        taps = taps_for(np.array(delays), 2)

        def build(stretches: Array) -> Simulator:
            rows = self._some(stretches, LINEAR_ROWS)
            return fit_stack(self.series, rows, taps, kind, hidden, self.rng, self.settings.steps)

        name = f"delay {_listed(delays)}, {'+'.join(map(str, hidden))} units"
        return self._try(kind, name, 1, build)

    def _train(
        self, model: Recurrence, rows: Array, iterations: int, effort: float
    ) -> tuple[Recurrence, float]:
        """Fit to ever longer free runs, until they are too long for the plant to be predicted."""
        steps, error = _affordable(model, rows, iterations, effort), np.inf
        longest = min(self.horizon, int(lengths(rows).max()), 2000)
        for horizon in sorted({min(64, longest), longest}):
            longer, worse = shooting.fit(model, self.series, rows, horizon, steps)
            if not worse < max(0.25, 3 * error):
                break
            model, error = longer, worse
        return model, error

    def _try(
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

    def _some(self, stretches: Array, most: int) -> Array:
        rows = thinned(self.series, stretches, max(most, SCOUTING_ROWS))
        self.rows_fitted = int(lengths(rows).sum())
        return rows


def _affordable(model: Recurrence, rows: Array, iterations: int, effort: float) -> int:
    """Fewer iterations where they would cost more than `effort`, about a second's arithmetic."""
    weights = len(model.weights)
    work = weights * (model.outputs * weights / 4e10 + model.sizes[-1] * (model.size + 8) / 3e9)
    return int(np.clip(effort / (lengths(rows).sum() * work), min(8, iterations), iterations))


def _delays_of(taps: Array) -> tuple[int, ...]:
    return tuple(int(taps[taps[:, 0] == i, 1].min()) for i in np.unique(taps[:, 0]))


def _listed(delays: tuple[int, ...]) -> str:
    return "/".join(map(str, delays))


def _named(order: int, delays: tuple[int, ...]) -> str:
    return f"order {order}, delay {_listed(delays)}"
