"""What torch trains: RNN and LSTM models, and the bidirectional encoders of start states."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from nc_agents.identification import shooting
from nc_agents.identification.series import WINDOW, Series, cut, lengths, rows_of
from nc_agents.identification.simulators import Committee, Encoder, Stack
from nc_agents.networks.recurrent import Recurrent, seeded, train
from nc_envs.arrays import Array

ENCODER_UNITS, BATCH, HORIZON = 12, 32, 100


def fit_stack(
    series: Series,
    stretches: Array,
    taps: Array,
    cell: str,
    hidden: tuple[int, ...],
    rng: np.random.Generator,
    steps: int = 800,
) -> Stack:
    """Train on free runs, each from the state that the encoder reads off the rows before it."""
    if len(set(hidden)) > 1:
        raise ValueError(f"Stacked {cell} layers must be of one size, not {hidden}.")
    units, layers, parts, outputs = hidden[0], len(hidden), 1 + (cell == "lstm"), series.y.shape[1]
    longest = int(lengths(stretches).max())
    window, horizon = min(WINDOW // 2, longest // 3), min(HORIZON, longest // 2)
    with seeded(int(rng.integers(2**31))):
        net = Recurrent(len(taps), units, outputs, cell, layers)
        encoder = _encoder(series, parts * layers * units)
    firsts = rows_of(stretches - [0, window + horizon - 1])

    def loss() -> Tensor:
        given = int(rng.integers(1, window + 1))
        rows = rng.choice(firsts, BATCH)[:, None] + np.arange(given + horizon)
        state = encoder(_tensor(Encoder.sees(series, rows[:, :given])))[:, -1]
        state = state.reshape(BATCH, parts, layers, units).permute(1, 2, 0, 3).contiguous()
        drive, y = _tensor(series.drive(taps, rows[:, given:])), _tensor(series.y[rows[:, given:]])
        missed = net(drive, tuple(state) if cell == "lstm" else state[0]) - y.nan_to_num()
        return (missed * ~y.isnan()).square().mean().add(1e-12).sqrt()

    train(nn.ModuleList([net, encoder]), loss, steps, 0.02)
    shape = np.array([len(taps), units, outputs, layers, 4 if cell == "lstm" else 1])
    return Stack(taps, shape, net.flat(), _frozen(encoder))


def with_encoder(
    committee: Committee, series: Series, stretches: Array, rng: np.random.Generator
) -> Committee:
    """The committee, with a network that has learned what a window tells of its first state."""
    pieces = cut(stretches, 4 * WINDOW)
    pieces = pieces[lengths(pieces) >= lengths(pieces).max() // 2]
    residuals = []
    for member in committee.members:
        runs = shooting.Runs(member, series, pieces)
        states = member.states(shooting.locate(member, runs), runs.drive)
        residuals.append(states - member.clues(series, runs.rows) @ member.reader)
    seen, wanted = _tensor(Encoder.sees(series, runs.rows)), _tensor(np.dstack(residuals))
    with seeded(int(rng.integers(2**31))):
        encoder = _encoder(series, wanted.shape[2])
    nn.init.zeros_(encoder.readout.weight)
    nn.init.zeros_(encoder.readout.bias)

    def loss() -> Tensor:
        given = int(rng.integers(1, min(WINDOW // 2, lengths(pieces).min()) + 1))
        piece = rng.integers(len(pieces), size=BATCH)
        rows = rng.integers(lengths(pieces)[piece] - given + 1)[:, None] + np.arange(given)
        guess = encoder(seen[piece[:, None], rows])[:, 0]
        return nn.functional.smooth_l1_loss(guess, wanted[piece, rows[:, 0]], beta=0.1)

    train(encoder, loss, 200)
    return replace(committee, encoder=_frozen(encoder))


def _encoder(series: Series, size: int) -> Recurrent:
    channels = series.u.shape[1] + series.y.shape[1]
    return Recurrent(channels, ENCODER_UNITS, size, "rnn", bidirectional=True)


def _frozen(net: Recurrent) -> Encoder:
    shape = [net.body.input_size, ENCODER_UNITS, net.readout.out_features, 1, 1]
    return Encoder(np.array(shape), net.flat())


def _tensor(array: Array) -> Tensor:
    return torch.tensor(array, dtype=torch.float32)
