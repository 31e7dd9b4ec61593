"""An evaluation's means and intervals against the number of agents."""

import collections
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from jaxsim.files.writing import write_atomically
from jaxsim.trials.runner import Row
from jaxsim.trials.tables import metric_names

_MOST_COLUMNS = 3


def draw(rows: list[Row], metrics: list[str] | None, path: Path) -> None:
    """A panel for each of the `metrics`, or of all, with a line for each case and policy."""
    names, has_cases = metrics or metric_names(rows), len({row["case"] for row in rows}) > 1
    lines = collections.defaultdict(list)
    for row in sorted(rows, key=lambda row: row["agents"]):
        lines[f"{row['case']}, " * has_cases + row["policy"]].append(row)
    across = min(len(names), _MOST_COLUMNS)
    down = -(-len(names) // across)
    figure, keys = Figure(figsize=(3.6 * across, 2.8 * down + 0.4), layout="constrained"), {}
    for index, name in enumerate(names):
        axes = figure.add_subplot(down, across, index + 1)
        for number, (label, own) in enumerate(lines.items()):
            found = [
                (row["agents"], *row["metrics"][name]) for row in own if name in row["metrics"]
            ]
            if found := [point for point in found if point[1] is not None]:
                counts, means, lows, highs = zip(*found, strict=True)
                marker = "os^Dv"[number // 10 % 5]  # there are ten colours
                (keys[label],) = axes.plot(counts, means, marker=marker, color=f"C{number}")
                axes.vlines(counts, *np.array([lows, highs], float), color=f"C{number}")
        axes.set_title(name, parse_math=False)
        axes.set_xlabel("agents")
        axes.grid(alpha=0.3)
    legend = figure.legend(keys.values(), keys.keys(), loc="outside upper center", ncols=across)
    for text in legend.get_texts():
        text.set_parse_math(False)
    with write_atomically(path) as file:
        figure.savefig(file, format="png", dpi=100)
