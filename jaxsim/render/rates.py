"""Along the steps: a task's own counts, its events, and how many agents got nowhere."""

import itertools
import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from jaxsim.render import style
from jaxsim.render.activity import Activity
from jaxsim.render.charts import whole_numbers
from jaxsim.render.sheets import (
    HAIRLINE,
    HEADING_HEIGHT,
    LARGE,
    MARGIN,
    add_axes,
    counted,
    steps_in_words,
    write,
)

_LEFT, _RIGHT, _BARS_HEIGHT, _AXIS_HEIGHT = 56, 28, 72, 30  # pixels
_ROW_HEIGHT = HEADING_HEIGHT + _BARS_HEIGHT + _AXIS_HEIGHT
_LONGEST_NAME = 40  # characters
_LASTING = {"blocked": "blocked, by any cause", "still": "standing still", "stuck": "stuck"}


def height_of_rates(activity: Activity) -> int:
    """In pixels."""
    rows = len(activity.counts) + len(activity.events) + len(_LASTING)
    return MARGIN + HEADING_HEIGHT + rows * _ROW_HEIGHT


def draw_rates(figure: Figure, activity: Activity, top: int) -> None:
    """A line for each count, and bars for each event and for each way of getting nowhere."""
    steps = activity.steps
    rows = [(name, counts, "event") for name, counts in activity.events.items()]
    rows += [(name, activity.by_step[kind], kind) for kind, name in _LASTING.items()]
    bar = max(math.ceil(len(steps) / style.MOST_BARS), 1)
    meaning = "one step" if bar == 1 else f"the mean of {counted(bar, 'step')}"
    caption = f"In {steps_in_words(steps)}. Bars show agents a step, and each is {meaning}."
    write(figure, _LEFT, top + MARGIN, caption)
    tops = itertools.count(top + MARGIN + HEADING_HEIGHT, _ROW_HEIGHT)
    edges = np.arange(len(steps) + 1) + steps.start - 0.5
    for name, values in activity.counts:
        axes = _add_row(figure, next(tops), name, _course(steps, values), steps)
        known = np.where(np.isfinite(values), values, np.nan)  # the others leave a gap
        colour = style.KIND_COLOURS["count"]
        axes.plot(edges.repeat(2)[1:-1], known.repeat(2), color=colour, clip_on=False, zorder=3)
        _set_scale(axes, known)
    for name, counts, kind in rows:
        mean = _rate_text(counts.sum() / max(len(steps), 1))
        axes = _add_row(figure, next(tops), name, f"{counts.sum():,} in all, {mean} a step", steps)
        # A last bar that is narrower reaches back, so that it is a mean of as many steps.
        means = np.array([counts[: at + bar][-bar:].mean() for at in range(0, len(steps), bar)])
        if means.any():
            seen = np.maximum(means, (means > 0) * 2 * means.max() / _BARS_HEIGHT)  # 2 pixels
            axes.stairs(seen, [*edges[:-1:bar], edges[-1]], fill=True, fc=style.KIND_COLOURS[kind])
        _set_scale(axes, means)


def _add_row(figure: Figure, top: int, name: str, summary: str, steps: range) -> Axes:
    write(figure, _LEFT, top, f"{_on_one_line(name)}: {summary}", LARGE)
    width = round(figure.bbox.width) - _LEFT - _RIGHT
    axes = add_axes(figure, _LEFT, top + HEADING_HEIGHT, width, _BARS_HEIGHT)
    axes.spines[["left", "right", "top"]].set_visible(False)
    axes.set_xlim(steps.start - 0.5, steps.start + max(len(steps), 1) - 0.5)
    axes.grid(axis="y", color=style.GRID, linewidth=HAIRLINE)
    axes.set_axisbelow(True)
    whole_numbers(axes.xaxis)
    return axes


def _set_scale(axes: Axes, values: NDArray[np.float64]) -> None:
    """From the least to the greatest, with 0 among them."""
    low, high = np.nanmin(values, initial=0), np.nanmax(values, initial=0)
    axes.set_yticks(ticks := sorted({low, high}), map(_rate_text, ticks))
    axes.set_ylim(low, high if high > low else 1)


def _course(steps: range, values: NDArray[np.float64]) -> str:
    known = np.flatnonzero(np.isfinite(values))
    if not len(known):
        return "no value"
    peak = known[values[known].argmax()]
    first, last, most = (_rate_text(values[at]) for at in (known[0], known[-1], peak))
    if not np.ptp(values[known]):
        return f"always {most}"
    return f"from {first} to {last}, peak {most} at step {steps[peak]:,}"


def _rate_text(rate: float) -> str:
    if abs(rate) >= 100:
        return f"{rate:,.0f}"
    return np.format_float_positional(float(rate), 3, False, False, "-")


def _on_one_line(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "..."
