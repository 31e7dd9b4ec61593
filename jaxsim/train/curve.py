"""Learning curves: of one run, and of groups of seeds with their intervals."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.special import stdtrit

from jaxsim.files.reading import FileError, read_text
from jaxsim.files.writing import write_atomically
from jaxsim.formats.seed_folders import seed_folders
from jaxsim.inputs.values import unknown
from jaxsim.means import Samples
from jaxsim.policies.checkpoint_checks import unlike_seeds
from jaxsim.train.stored import stored_config

Rows = list[dict[str, Any]]
Curves = dict[str, tuple[list[int], list[float]]]  # by name: agent-steps, and the value at each

_RUNNERS_KEYS = ("update", "agent_steps", "seconds", "episodes", "return")
_MOST_POINTS = 100
_QUANTILE = 0.975  # of Student's t, for an interval of 95%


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


def over_seeds(seeds: list[Curves], name: str) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Agent-steps that every seed reached, the mean there, and the radius of its 95% interval."""
    steps = np.array(min((curves[name][0] for curves in seeds), key=lambda steps: steps[-1]))
    values = np.array([np.interp(steps, *curves[name]) for curves in seeds])
    if len(seeds) == 1:
        return steps, values[0], np.zeros(len(steps))
    error = values.std(axis=0, ddof=1) / len(seeds) ** 0.5
    return steps, values.mean(axis=0), stdtrit(len(seeds) - 1, _QUANTILE) * error


def draw_curve(rows: Rows, path: Path) -> None:
    draw_groups({"": [rows]}, path)


def draw_groups(groups: Mapping[str, list[Rows]], path: Path, metrics: Sequence[str] = ()) -> None:
    """A panel for each metric, with a line for each group of seeds that has it."""
    curves = {label: list(map(curves_of, seeds)) for label, seeds in groups.items()}
    known = list({name: None for seeds in curves.values() for each in seeds for name in each})
    for name in set(metrics) - set(known):
        raise ValueError(unknown("metric", name, known))
    names = metrics or known or ["return"]
    columns = min(len(names), 4)
    lines = -(-len(names) // columns)
    width, height = (3, 2.4) if len(names) > 2 else (5, 3.4)
    figure = Figure(figsize=(width * columns, height * lines), layout="constrained")
    for index, name in enumerate(names):
        axes, drawn = figure.add_subplot(lines, columns, index + 1), {}
        for number, (label, seeds) in enumerate(curves.items()):
            if all(name in each for each in seeds):
                steps, mean, radius = over_seeds(seeds, name)
                x, color = steps / 1e6, f"C{number}"
                (drawn[label],) = axes.plot(x, mean, marker="." if len(x) < 20 else "", color=color)
                axes.fill_between(
                    x, mean - radius, mean + radius, alpha=0.25, linewidth=0, color=color
                )
        if index == 0 and any(drawn):
            for text in axes.legend(drawn.values(), drawn.keys()).get_texts():
                text.set_parse_math(False)
        axes.set_title(name, parse_math=False)
        axes.set_xlabel("million agent-steps")
        axes.grid(alpha=0.3)
    with write_atomically(path) as file:
        figure.savefig(file, format=path.suffix[1:] or "png", dpi=100)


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
