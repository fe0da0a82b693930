"""`nc-envs identify`: from a log to a tested model."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
lazy import numpy as np
lazy from rich.console import Console
lazy from rich.table import Table

from nc_baselines.cli.output import picture_format, require_writable, write_figure
lazy from nc_agents import identification
lazy from nc_agents.identification.assessment import Assessment, assess, hold_out
lazy from nc_baselines.report.fit import fit_figure

COLUMNS = "columns, by name or by position from 1, with commas between them."


def identify(
    log: Annotated[Path, Argument(help="A text or .xlsx table.")],
    inputs: Annotated[list[str], Option("--input", help=f"The input {COLUMNS}")],
    outputs: Annotated[list[str], Option("--output", help=f"The output {COLUMNS}")],
    out: Annotated[Path, Option(help="Where to save the model.")],
    time: Annotated[str | None, Option(help="The time column.")] = None,
    dt: Annotated[float | None, Option(help="The sample time. With --time, resample.")] = None,
    model: Annotated[
        str, Option(help="auto, lag, arx, narx, narx-rbf, narx-dbn, state-space, rnn or lstm.")
    ] = "auto",
    order: Annotated[int | None, Option(help="Fix the order.")] = None,
    delay: Annotated[int | None, Option(help="Fix the delay, in samples.")] = None,
    holdout: Annotated[float, Option(help="The last share of rows, kept for the test.")] = 0.2,
    test: Annotated[Path | None, Option(help="Test on another log instead.")] = None,
    test_input: Annotated[str | None, Option(help="Test on other input columns.")] = None,
    test_output: Annotated[str | None, Option(help="Test on other output columns.")] = None,
    plot: Annotated[Path | None, Option(help="The picture. By default OUT.png.")] = None,
    decimal: Annotated[str | None, Option(help="The decimal mark, if ambiguous.")] = None,
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="How to read 01/02, if ambiguous.")
    ] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Fit a model to a log, test it on rows that it never saw, and save it for `bench`."""
    plot = plot or Path(f"{out}.png")
    picture_format(plot)
    _refuse_to_overwrite(out, plot, [log, test or log])
    if (test_input is None) != (test_output is None):
        raise ValueError("--test-input and --test-output go together.")
    form: dict[str, Any] = {"time": time, "decimal": decimal, "day_first": day_first}
    columns = [names[0] if len(names) == 1 else names for names in (inputs, outputs)]
    data = identification.read_log(log, *columns, dt=dt, **form)
    notes = list(data.notes)
    if test or test_input:
        chosen = test_input or columns[0], test_output or columns[1]
        unseen = identification.read_log(test or log, *chosen, dt=data.dt, **form)
        notes += [f"Test rows: {note}" for note in unseen.notes]
        if np.array_equal(unseen.y[0], data.y[0], equal_nan=True):
            raise ValueError(
                "The test rows are the rows to be fitted, so they would prove nothing."
            )
    else:
        data, unseen = hold_out(data, holdout)
    names: dict[str, Any] = {"inputs": data.inputs, "outputs": data.outputs}
    fitted = identification.identify(
        data.u, data.y, data.dt, model.split(","), seed, order=order, delay=delay, **names
    )
    fitted.save(out)
    result = assess(fitted, unseen)
    write_figure(plot, fit_figure(fitted, result))
    rows = sum(map(len, data.u))
    report = _report(fitted, result, rows, notes + _remarks(fitted, result, rows))
    report |= {"file": str(out), "plot": str(plot)}
    if as_json:
        print(json.dumps(report))
    else:
        _show(report)


def _refuse_to_overwrite(out: Path, plot: Path, logs: list[Path]) -> None:
    require_writable(out)
    require_writable(plot)
    if plot.resolve() in [path.resolve() for path in (out, *logs)]:
        raise ValueError(f"--plot {plot} would overwrite the log or the model.")
    if out.exists() and out.stat().st_size:
        try:
            identification.load_model(out)
        except ValueError, OSError:
            raise ValueError(f"--out {out} exists and is not a model, so it is kept.") from None


def _remarks(model: identification.Model, result: Assessment, rows: int) -> list[str]:
    remarks = []
    if model.rows_fitted < rows:
        remarks.append(
            f"The log is long: the last fit used {model.rows_fitted:,} rows from across it."
        )
    if not model.simulator.taps[:, 1].min():
        remarks.append(
            "The output responds within its own row. If the log was taken under feedback, the "
            "model may describe the controller: fit again with --delay 1."
        )
    if not np.ptp(result.u, axis=0).any():
        remarks.append(
            "No input changes in the test rows, so they say little. Try a larger --holdout."
        )
    return remarks + [
        f"The model of {name!r} is no better than a constant on the test rows. Do not rely on it."
        for name, useful in zip(model.outputs.names, result.useful, strict=True)
        if not useful
    ]


def _report(
    model: identification.Model, result: Assessment, rows: int, notes: list[str]
) -> dict[str, Any]:
    linear, errors = model.linear or model, result.errors
    return {
        "model": model.kind,
        "structure": model.structure,
        "linear_model": f"{linear.kind}, {linear.structure}",
        "dt": model.dt,
        "inputs": model.inputs.names,
        "outputs": model.outputs.names,
        "rows": rows,
        "test_rows": len(result.y),
        "rmse": errors["model"].tolist(),
        "linear_rmse": errors["linear"].tolist(),
        "constant_rmse": errors["constant"].tolist(),
        "better_than_constant": bool(result.useful.all()),
        "lags": [asdict(lag) for lag in model.lags],
        "notes": notes,
    }


def _show(report: dict[str, Any]) -> None:
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, file=sys.stdout)
    console.print(
        "Model: {model}, {structure}. Best linear model: {linear_model}.".format(**report)
    )
    console.print(
        "{rows:,} rows at dt = {dt:g}. Free-run RMSE on {test_rows:,} others:".format(**report)
    )
    table = Table("output", "model", "linear", "constant")
    columns = (report[key] for key in ("outputs", "rmse", "linear_rmse", "constant_rmse"))
    for name, *errors in zip(*columns, strict=True):
        table.add_row(name, *(f"{error:.4g}" for error in errors))
    console.print(table)
    for lag in report["lags"]:
        line = "As a lag, {input} to {output}: gain {gain:.4g}, lag {lag:.4g}, delay {delay:.4g}"
        console.print((line + (", damping {damping:.3g}" if lag["damping"] else "")).format(**lag))
    for note in report["notes"]:
        console.print(note)
    console.print("Saved {file} and {plot}. Next: nc-envs bench {file}".format(**report))
