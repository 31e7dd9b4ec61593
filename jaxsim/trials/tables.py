"""Rows that hold means with confidence intervals, and their CSV.

A row has labels, and under "metrics" an `Estimate` by name.
"""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from jaxsim.files.reading import read_text
from jaxsim.files.writing import (
    require_csv,
    require_own_kind,
    require_writable,
    sole_writer,
)
from jaxsim.formats.row_file import RowFile
from jaxsim.means import Estimate, Samples, estimate
from jaxsim.trials.runner import Row, Runner, Trial

EVALUATION, BENCHMARK = "an evaluation", "a benchmark"
_LABELS = {EVALUATION: ("case", "env"), BENCHMARK: ("suite", "mode")}


def summarize(by_member: list[dict[str, Samples]]) -> dict[str, Estimate]:
    """A policy's samples are its episodes. A group's are its members' means, if all have one."""
    if len(by_member) == 1:
        return {name: estimate(samples) for name, samples in by_member[0].items()}
    metrics = {}
    for name in (name for name in by_member[0] if all(name in each for each in by_member)):
        means = [member[name].mean for member in by_member]
        is_missing = None in means
        metrics[name] = (
            Estimate(None, None, None) if is_missing else estimate(Samples(np.array(means)))
        )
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


def require_table(out: Path, kind: str) -> None:
    """`out` may replace only a table of the same `kind`."""

    def is_own(path: Path) -> bool:
        header = read_text(path).partition("\n")[0].lower()
        return {*_LABELS[kind], "agents", "policy", "episodes"} <= set(re.findall(r"\w+", header))

    require_csv(out)
    require_own_kind(out, f"the table of {kind}", is_own)


def require_plot(path: Path) -> None:
    """A plot may replace only a plot. A floor plan is a PNG file too."""

    def is_own(path: Path) -> bool:
        with Image.open(path) as picture:
            return str(picture.info.get("Software")).startswith("Matplotlib")

    require_own_kind(path, "a plot", is_own)
    require_writable(path)


def tabulate(runner: Runner, trials: Iterable[Trial], out: Path | None, kind: str) -> list[Row]:
    """Claim the file `out`, make and play the `trials`, and keep the file up to date."""
    if out is None:
        return runner.run(list(trials))

    file = RowFile.anew(out, [])

    def save(rows: list[Row]) -> None:
        nonlocal file
        *earlier, last = as_table(rows)
        if file.is_stale or list(last) != file.columns:  # a row may bring new metrics
            file = RowFile.anew(out, list(last), earlier)
        file.append(last)

    require_table(out, kind)
    with sole_writer(out):
        return runner.run(list(trials), save)
