"""Rows that hold means with confidence intervals, and their CSV.

A row has labels, and under "metrics" an `Estimate` by name.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsim._base.writing import require_csv, sole_writer, write_atomically
from jaxsim.experiments._runner import Row, Runner, Trial
from jaxsim.formats._spreadsheet import csv_bytes

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    mean: float
    low: float | None
    high: float | None


def estimate(values: NDArray[Any]) -> Estimate:
    """The mean of `values` [episodes]. The interval is Wilson's for bools, else Student's."""
    from scipy import stats  # it would slow the start of every command

    count, mean = len(values), float(values.mean(dtype=float))
    if values.dtype == bool:
        interval = stats.binomtest(int(values.sum()), count).proportion_ci(CONFIDENCE, "wilson")
        return Estimate(mean, *map(float, interval))
    if count == 1:
        return Estimate(mean, None, None)
    critical = stats.t.ppf((1 + CONFIDENCE) / 2, count - 1)
    radius = float(critical * values.std(ddof=1, dtype=float) / count**0.5)
    return Estimate(mean, mean - radius, mean + radius)


def summarize(by_member: list[dict[str, NDArray[Any]]]) -> dict[str, Estimate]:
    """A policy's samples are its episodes. A group's are the means of its members."""
    metrics = {}
    for name in (name for name in by_member[0] if all(name in each for each in by_member)):
        values = np.stack([member[name] for member in by_member])
        metrics[name] = estimate(values[0] if len(values) == 1 else values.mean(1, dtype=float))
    return metrics


def metric_names(results: list[Row]) -> list[str]:
    return list(dict.fromkeys(name for result in results for name in result["metrics"]))


def flat(row: Row, names: Iterable[str] | None = None) -> Row:
    """With three keys for each metric in `names`. A name that is taken gains a prefix."""
    cells: Row = {}
    for label, value in row.items():
        if label != "metrics":
            cells[label] = value
            continue
        for name in value if names is None else names:
            own = f"metric_{name}" if name in row or name in cells else name
            columns = own, f"{name}_low", f"{name}_high"
            cells |= zip(columns, value.get(name, [None] * 3), strict=True)
    return cells


def as_table(rows: list[Row]) -> list[Row]:
    """Flat rows that all have the same keys."""
    names = metric_names(rows)
    table = [flat(row, names) for row in rows]
    columns = dict.fromkeys(column for row in table for column in row)
    return [columns | row for row in table]


def tabulate(runner: Runner, trials: Iterable[Trial], out: Path | None) -> list[Row]:
    """Claim the file `out`, make and play the `trials`, and keep the file up to date."""
    if out is None:
        return runner.run(list(trials))

    def save(rows: list[Row]) -> None:
        table = as_table(rows)
        with write_atomically(out) as file:
            file.write(csv_bytes([table[0], *(row.values() for row in table)]))

    require_csv(out)
    with sole_writer(out):
        return runner.run(list(trials), save)
