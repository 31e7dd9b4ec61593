"""Learning curves: of one run, and of groups of seeds with their intervals."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from jaxsim.files.reading import FileError, read_text
from jaxsim.formats.seed_folders import seed_folders
from jaxsim.inputs.values import unknown
from jaxsim.means import Estimate, Samples, estimate
from jaxsim.policies.training_record import unlike_seeds
from jaxsim.render.charts import Line, Panel, draw_panels
from jaxsim.train.runner.folder import stored_config

Rows = list[dict[str, Any]]
Curves = dict[str, tuple[list[int], list[float]]]  # by name: agent-steps, and the value at each

_RUNNERS_KEYS = ("update", "agent_steps", "seconds", "episodes", "return")
_MOST_POINTS = 100


def is_outdated(num_drawn: int, num_rows: int) -> bool:
    """Whether the curve lacks a whole point. Drawing only then takes linear time over a run."""
    return num_rows - num_drawn >= num_rows / _MOST_POINTS


def curves_of(rows: Rows) -> Curves:
    """Each evaluation, and at some points the means of the episodes and losses since the last."""
    ended = [row for row in rows if row["episodes"]]
    points = [(part[-1], episode_means(part)) for part in _parts(ended)]
    for row in rows:
        points.append((row, {f"eval/{name}": x for name, x in row.get("eval", {}).items()}))
    points += [(part[-1], _loss_means(part)) for part in _parts(rows)]
    curves: Curves = {}
    for row, means in points:
        for name, mean in means.items():
            if mean is not None:
                steps, values = curves.setdefault(name, ([], []))
                steps.append(row["agent_steps"])
                values.append(mean)
    return curves


def _parts(rows: Rows) -> list[Rows]:
    parts = np.array_split(range(len(rows)), min(len(rows), _MOST_POINTS)) if rows else []
    return [rows[part[0] : part[-1] + 1] for part in parts]


def _loss_means(rows: Rows) -> dict[str, float | None]:
    """The algorithm's own scalars. A metric of the same name hides one."""
    return {
        name: mean_of([row.get(name) for row in rows])
        for name in rows[0]
        if name not in (*_RUNNERS_KEYS, *rows[0]["metrics"])
        and all(isinstance(row.get(name), int | float | None) for row in rows)
    }


def episode_means(rows: Rows) -> dict[str, float | None]:
    """The return and the metrics that all `rows` have, over their episodes."""
    ended = [{"return": row["return"]} | row["metrics"] for row in rows]
    return {
        name: mean_of(
            [row[name] for row in ended],
            [row.get("metric_counts", {}).get(name, row["episodes"]) for row in rows],
        )
        for name in (ended[0] if ended else [])
        if all(name in row for row in ended)
    }


def mean_of(values: list[float | None], counts: list[float] | None = None) -> float | None:
    """Of those that are not None."""
    return Samples(np.array(values, float), None if counts is None else np.array(counts)).mean


def over_seeds(seeds: list[Curves], name: str) -> list[tuple[int, Estimate]]:
    """Agent-steps that every seed reached, each with the seeds' mean there."""
    steps = min((curves[name][0] for curves in seeds), key=lambda steps: steps[-1])
    values = np.array([np.interp(steps, *curves[name]) for curves in seeds])
    return [(step, estimate(Samples(each))) for step, each in zip(steps, values.T, strict=True)]


def draw_curve(rows: Rows, path: Path) -> None:
    draw_groups({"": [rows]}, path)


def draw_groups(groups: Mapping[str, list[Rows]], path: Path, metrics: Sequence[str] = ()) -> None:
    """A panel for each metric, with a line for each group of seeds that has it."""
    curves = {label: list(map(curves_of, seeds)) for label, seeds in groups.items()}
    known = list({name: None for seeds in curves.values() for each in seeds for name in each})
    for name in set(metrics) - set(known):
        raise ValueError(unknown("metric", name, known))
    panels = []
    for name in metrics or known or ["return"]:
        lines = [
            Line(label, [(steps / 1e6, mean) for steps, mean in over_seeds(seeds, name)])
            for label, seeds in curves.items()
            if all(name in each for each in seeds)
        ]
        panels.append(Panel(name, lines, "million agent-steps"))
    draw_panels(panels, path, across=4, curves=True)


def read_group(folder: Path) -> list[Rows]:
    """The rows of a run, or of each seed's run in `folder`."""
    runs = {run: _read_rows(run / "metrics.jsonl") for run in seed_folders(folder) or [folder]}
    for one, other in itertools.combinations(runs, 2):
        ours, theirs = stored_config(one), stored_config(other)
        cause = unlike_seeds(ours, theirs) if ours and theirs else ""
        # Even the seconds agree.
        if not cause and runs[one] and runs[one][:1] == runs[other][:1]:
            cause = "are copies of one run"
        if cause:
            rule = "its runs must be one method from several seeds"
            raise FileError(folder, None, f"{rule}, but {one.name} and {other.name} {cause}")
    return list(runs.values())


class _Row(msgspec.Struct):
    agent_steps: int
    episodes: int
    mean_return: float | None = msgspec.field(name="return")
    metrics: dict[str, float | None]
    metric_counts: dict[str, float] = {}
    eval: dict[str, float | None] = {}


def _read_rows(path: Path) -> Rows:
    rows = []
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        try:
            if line.strip():
                msgspec.json.decode(line, type=_Row)
                rows.append(msgspec.json.decode(line))
        except msgspec.DecodeError as error:
            raise FileError(path, number, f"this is no row of metrics: {error}") from None
    return rows
