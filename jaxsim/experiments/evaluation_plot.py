"""An evaluation's means and intervals against the number of agents."""

import collections
from pathlib import Path

from jaxsim.render.charts import Line, Panel, draw_panels
from jaxsim.trials.runner import Row
from jaxsim.trials.tables import metric_names


def draw(rows: list[Row], metrics: list[str] | None, path: Path) -> None:
    """A panel for each of the `metrics`, or of all, with a line for each case and policy."""
    by_label, has_cases = collections.defaultdict(list), len({row["case"] for row in rows}) > 1
    for row in sorted(rows, key=lambda row: row["agents"]):
        by_label[f"{row['case']}, " * has_cases + row["policy"]].append(row)

    def line(label: str, name: str) -> Line:
        own = (row for row in by_label[label] if name in row["metrics"])
        return Line(label, [(row["agents"], row["metrics"][name]) for row in own])

    panels = [
        Panel(name, [line(label, name) for label in by_label], "agents")
        for name in metrics or metric_names(rows)
    ]
    draw_panels(panels, path, across=3)
