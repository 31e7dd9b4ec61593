"""Success, cost and time against the number of agents, in a row of panels for each map."""

import collections
import functools
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsim.experiments.sweep.inputs import FAILURES
from jaxsim.means import Estimate, Samples, estimate, estimate_share
from jaxsim.render.charts import Line, Panel, draw_panels

TextRow = dict[str, str]
MAX_MAPS = 96
_LEAST_SECONDS = 1e-4  # a row's times are rounded to this


class _Measure(NamedTuple):
    value: Callable[[TextRow], float | None]  # None for a row that does not count
    estimate: Callable[[NDArray[np.float64]], Estimate]
    variant: str = ""


def draw(rows: list[TextRow], path: Path) -> None:
    panels, maps = sweep_panels(rows), len({row["map"] for row in rows})
    per_map = len(panels) // min(maps, MAX_MAPS)
    draw_panels(panels, path, across=per_map * (1 if maps < 9 else 3))


def sweep_panels(rows: list[TextRow]) -> list[Panel]:
    """Costs and times are those of the solved instances. Errors have a panel of their own."""
    statuses = {row["status"] for row in rows}
    kinds: list[tuple[str, list[_Measure], dict[str, Any]]] = []
    as_share = {"ylim": (-0.05, 1.05)}
    if statuses - set(FAILURES) != {"played"}:
        kinds.append(("share solved", [_Measure(_solved, _share)], as_share))
        kinds.append(("cost / lower bound", [_Measure(_cost, _mean)], {}))
    if "played" in statuses:
        kinds.append(("goals per step", [_Measure(_throughput, _mean)], {}))
    times = [
        _Measure(functools.partial(_log_time, column), _geometric_mean, variant)
        for column, variant in (("seconds", ""), ("first_plan_seconds", "first plan"))
    ]
    kinds.append(("seconds, geometric mean", times, {"yscale": "log"}))
    if statuses.intersection(FAILURES):
        kinds.append(("share of errors and crashes", [_Measure(_failed, _share)], as_share))

    panels, by_map = [], _grouped(rows, "map")
    stems = collections.Counter(Path(name).stem for name in by_map)
    for name in list(by_map)[:MAX_MAPS]:
        title = name if stems[Path(name).stem] > 1 else Path(name).stem
        by_policy = _grouped(by_map[name], "policy")
        for label, measures, scale in kinds:
            lines = [
                Line(policy, _points(own, measure), measure.variant)
                for policy, own in by_policy.items()
                for measure in measures
            ]
            panels.append(Panel(title, lines, "agents", label, **scale))
    return panels


def _points(rows: list[TextRow], measure: _Measure) -> list[tuple[int, Estimate]]:
    """The seeds of one scenario are alike, so they count as one sample if there are others."""
    points = []
    counted = (row for row in rows if measure.value(row) is not None)
    for agents, own in _grouped(counted, "agents").items():
        scenarios = [
            np.array([measure.value(row) for row in seeds], float)
            for seeds in _grouped(own, "scen").values()
        ]
        samples = scenarios[0] if len(scenarios) == 1 else np.array([x.mean() for x in scenarios])
        points.append((int(agents), measure.estimate(samples)))
    return sorted(points)


def _grouped(rows: Iterable[TextRow], column: str) -> dict[str, list[TextRow]]:
    groups = collections.defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return groups


def _solved(row: TextRow) -> float | None:
    """A crash counts, or a planner would gain by crashing on the instances that it cannot solve."""
    return None if row["status"] in ("played", "error") else float(row["status"] == "solved")


def _failed(row: TextRow) -> float:
    return float(row["status"] in FAILURES)


def _cost(row: TextRow) -> float | None:
    if row["status"] != "solved" or not (row["sum_of_costs"] and row["lower_bound"]):
        return None
    return max(float(row["sum_of_costs"]), 1) / max(float(row["lower_bound"]), 1)


def _throughput(row: TextRow) -> float | None:
    return float(row["throughput"]) if row["throughput"] else None


def _log_time(column: str, row: TextRow) -> float | None:
    if row["status"] not in ("solved", "played") or not row[column]:
        return None
    return math.log(max(float(row[column]), _LEAST_SECONDS))


def _share(samples: NDArray[np.float64]) -> Estimate:
    return estimate_share(float(samples.mean()), len(samples))


def _mean(samples: NDArray[np.float64]) -> Estimate:
    return estimate(Samples(samples))


def _geometric_mean(logs: NDArray[np.float64]) -> Estimate:
    return Estimate(*(None if x is None else math.exp(x) for x in _mean(logs)))
