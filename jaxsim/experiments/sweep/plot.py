"""Success and cost against the number of agents, in a pair of panels for each map."""

import collections
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jaxsim.experiments.sweep.inputs import FAILURES
from jaxsim.files.writing import write_atomically

TextRow = dict[str, str]
MAX_MAPS = 96
_MARKERS = "os^Dv<>p"


def _solved(row: TextRow) -> float | None:
    return float(row["status"] == "solved") if row["status"] in ("solved", "unsolved") else None


def _failed(row: TextRow) -> float | None:
    return float(row["status"] in FAILURES)


def _cost(row: TextRow) -> float | None:
    if row["status"] != "solved" or not (row["sum_of_costs"] and row["lower_bound"]):
        return None
    return max(float(row["sum_of_costs"]), 1) / max(float(row["lower_bound"]), 1)


def _throughput(row: TextRow) -> float | None:
    return float(row["throughput"]) if row["throughput"] else None


def draw(rows: list[TextRow], path: Path) -> None:
    """Errors and crashes have a panel of their own, and costs are those of the solved instances."""
    maps = list(dict.fromkeys(row["map"] for row in rows))[:MAX_MAPS]
    styles: dict[str, dict[str, Any]] = {
        policy: {
            "color": f"C{index}",
            "marker": _MARKERS[index % len(_MARKERS)],
            "fillstyle": "none",
        }
        for index, policy in enumerate(dict.fromkeys(row["policy"] for row in rows))
    }
    statuses = {row["status"] for row in rows} - set(FAILURES)
    measures = (
        {"share solved": _solved, "cost / lower bound": _cost} if statuses != {"played"} else {}
    )
    measures |= {"goals per step": _throughput} if "played" in statuses else {}

    measures |= {"share of errors and crashes": _failed} if any(map(_failed, rows)) else {}
    across = min(len(maps), 1 if len(maps) < 4 else 3)
    down = -(-len(maps) // across)
    figure = Figure(figsize=(3.4 * len(measures) * across, 2.5 * down + 0.4), layout="constrained")
    panels = iter(figure.subplots(down, across * len(measures), squeeze=False).flat)
    for name in maps:
        for label, measure in measures.items():
            axes = next(panels)
            for policy, style in styles.items():
                own = [row for row in rows if (row["map"], row["policy"]) == (name, policy)]
                axes.plot(*_means(own, measure), **style)
            axes.set_title(Path(name).stem, fontsize="medium", parse_math=False)
            axes.set(xlabel="agents", ylabel=label)
            axes.grid(alpha=0.3)
            if measure in (_solved, _failed):
                axes.set_ylim(-0.05, 1.05)
    for spare in panels:
        spare.set_axis_off()
    keys = [Line2D([], [], **style) for style in styles.values()]
    for text in figure.legend(keys, list(styles), loc="outside upper center", ncols=4).get_texts():
        text.set_parse_math(False)
    with write_atomically(path) as file:
        figure.savefig(file, format="png", dpi=100)


def _means(
    rows: list[TextRow], measure: Callable[[TextRow], float | None]
) -> tuple[list[int], list[float]]:
    values = collections.defaultdict(list)
    for row in rows:
        if (value := measure(row)) is not None:
            values[int(row["agents"])].append(value)
    counts = sorted(values)
    return counts, [statistics.fmean(values[count]) for count in counts]
