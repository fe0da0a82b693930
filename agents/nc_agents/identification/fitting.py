"""`identify`: from arrays in physical units to a validated model."""

import math
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from nc_agents.identification import neural
from nc_agents.identification.model import Lag, Model
from nc_agents.identification.search import Search, best
from nc_agents.identification.series import Series
from nc_agents.identification.settings import AUTO, KINDS, LINEAR, Settings
from nc_agents.identification.signals import Channels, records
from nc_agents.identification.validation import Trial
from nc_envs.arrays import Array
from nc_envs.checks import positive, whole
from nc_envs.names import require_known

SHORT_HORIZON = 40  # rows


def identify(
    u: Any,
    y: Any,
    dt: float = 1.0,
    model: str | Sequence[str] = "auto",
    seed: int = 0,
    *,
    inverse: bool = False,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    **settings: Any,
) -> Model:
    """Fit a model of how `u` drives `y`, chosen by its free-run error on validation rows.

    Args:
        u: An array (T,) or (T, n), or a list of such arrays for several experiments.
        y: The same for the outputs, whose row k has the time stamp of u's. NaN marks a missing one.
        dt: The sample time.
        model: "auto", one of `KINDS`, or several to choose among.
        inverse: Fit the model that gives `u` from the wanted `y`.
        inputs: The inputs' names.
        outputs: The outputs' names.
        **settings: Any of `Settings`: order, delay, hidden, horizon, steps.
    """
    wanted = [model] if isinstance(model, str) else list(model) or [""]
    require_known("model", wanted, ["auto", *KINDS])
    require_known("setting", settings, [field.name for field in fields(Settings)])
    kinds = [kind for kind in KINDS if kind in wanted or ("auto" in wanted and kind in AUTO)]
    dt, seed = positive("dt", dt), whole("seed", seed)
    chosen, pairs = Settings(**settings), records(u, y)
    causes = Channels.of(np.vstack([a for a, _ in pairs]), "input", inputs)
    effects = Channels.of(np.vstack([b for _, b in pairs]), "output", outputs)
    if np.size(chosen.delay) not in (1, len(causes.names)):  # type: ignore[arg-type]
        raise ValueError(f"delay needs one number, or one for each of {len(causes.names)} inputs.")
    if kinds == ["lag"] and (chosen.delay is not None or chosen.order not in (None, 1, 2)):
        raise ValueError("A lag model has order 1 or 2, and always estimates its own delay.")
    pairs, lead = [(causes.standard(a), effects.standard(b)) for a, b in pairs], None
    if inverse:
        lead = _lead(pairs, chosen, seed)
        pairs, chosen = [_swapped(a, b, lead) for a, b in pairs], replace(chosen, delay=0)
        causes, effects = effects, causes
    search, trials = _searched(_joined(pairs), chosen, kinds, seed)
    lags = [] if inverse or not search.paths else _lags(search, causes, effects, dt)

    def finished(trial: Trial) -> Model:
        simulator = neural.finished(search, trial)
        facts = dt, causes, effects, trial.error, lags, lead, search.rows_fitted
        return Model(trial.kind, trial.structure, *facts, simulator)

    winner = best(trials)
    plain = best([t for t in trials if t.kind in LINEAR] or search.arx)
    found = finished(winner)
    tried = [(trial.kind, trial.structure, trial.error) for trial in trials]
    return replace(found, linear=found if plain is winner else finished(plain), tried=tried)


def _searched(
    series: Series, settings: Settings, kinds: list[str], seed: int
) -> tuple[Search, list[Trial]]:
    """Search on long free runs, and on short ones if errors grow as on an unstable plant.

    The short ones count if no long run beat a constant, or if they reveal a far better network.
    """
    search = Search(series, settings, seed)
    trials = _trials(search, kinds)
    error = best(trials).error
    if settings.horizon or error < 0.15 or min(error, 1.0) < 1.2 * best(trials).score:
        return search, trials
    again = Search(series, replace(settings, horizon=SHORT_HORIZON), seed)
    retrials = _trials(again, kinds)
    revealed = best(retrials).error < 0.5 * best(again.arx).error
    return (again, retrials) if error > 0.9 or revealed else (search, trials)


def _trials(search: Search, kinds: list[str]) -> list[Trial]:
    trials = [*(search.lags if "lag" in kinds else ()), *(search.arx if "arx" in kinds else ())]
    others = [kind for kind in kinds if kind not in LINEAR]
    trials += [t for kind in others for t in neural.trials(search, kind, len(kinds) > 1)]
    return trials + neural.blend(search, trials)


def _joined(pairs: list[tuple[Array, Array]]) -> Series:
    edges = np.cumsum([0, *(len(u) for u, _ in pairs)])
    u, y = map(np.vstack, zip(*pairs, strict=True))
    return Series(u, y, np.column_stack([edges[:-1], edges[1:]]))


def _lead(pairs: list[tuple[Array, Array]], settings: Settings, seed: int) -> int:
    """How far ahead an inverse must look: the plant's delay, or more if that helps much."""
    if settings.delay is not None:
        return int(np.min(settings.delay))
    delay = int(best(Search(_joined(pairs), settings, seed).arx).fitted[0].taps[:, 1].min())

    def score(lead: int) -> float:
        swapped = _joined([_swapped(u, y, lead) for u, y in pairs])
        return (
            best(Search(swapped, replace(settings, delay=0), seed).arx).score + 1e-4
        ) * 1.2**lead

    return min(range(delay, delay + 4), key=score)


def _swapped(u: Array, y: Array, lead: int) -> tuple[Array, Array]:
    """y(k + lead) as the cause of u(k)."""
    if np.isnan(y).any():
        raise ValueError("An inverse model needs every output to be known, but y holds NaN.")
    return y[lead:], u[: len(y[lead:])]


def _lags(search: Search, inputs: Channels, outputs: Channels, dt: float) -> list[Lag]:
    paths, gains = search.paths[int(best(search.lags).structure[-1])]
    return [
        Lag(
            inputs.names[i],
            outputs.names[o],
            gain=float(gains[o, i] * outputs.deviation[o] / inputs.deviation[i]),
            lag=math.exp(paths[o, i, 1]) * dt,
            delay=float(paths[o, i, 0] * dt),
            damping=math.exp(paths[o, i, 2]) if paths.shape[2] > 2 else None,
        )
        for o, i in np.ndindex(paths.shape[:2])
    ]
