"""Along the steps: a task's own counts, its events, and how many agents got nowhere."""

import itertools
import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from jaxsim.render import style
from jaxsim.render.activity import Activity
from jaxsim.render.sheets import (
    HEADING_HEIGHT,
    LARGE,
    MARGIN,
    Sheet,
    counted,
    round_numbers,
    steps_in_words,
)

_LEFT, _RIGHT, _BARS_HEIGHT, _AXIS_HEIGHT, _TICK_GAP = 48, 28, 72, 30, 64  # pixels
_LONGEST_NAME = 40  # characters
_LASTING = {"blocked": "blocked, by any cause", "still": "standing still", "stuck": "stuck"}


def rate_chart(activity: Activity, width: int = 772) -> Image.Image:
    """A line for each count, and bars for each event and for each way of getting nowhere."""
    steps = activity.steps
    rows = [(name, counts, "event") for name, counts in activity.events.items()]
    rows += [(name, activity.by_step[kind], kind) for kind, name in _LASTING.items()]
    down = HEADING_HEIGHT + _BARS_HEIGHT + _AXIS_HEIGHT
    sheet = Sheet(width, MARGIN + HEADING_HEIGHT + (len(activity.counts) + len(rows)) * down)
    bar = max(math.ceil(len(steps) / style.MOST_BARS), 1)
    meaning = "one step" if bar == 1 else f"the mean of {counted(bar, 'step')}"
    caption = f"In {steps_in_words(steps)}. Bars show agents a step, and each is {meaning}."
    sheet.write(_LEFT, MARGIN, caption)
    tops = itertools.count(MARGIN + HEADING_HEIGHT, down)
    for (name, values), top in zip(activity.counts, tops, strict=False):
        sheet.write(_LEFT, top, f"{_on_one_line(name)}: {_course(steps, values)}", LARGE)
        _draw_line(sheet, top + HEADING_HEIGHT, values)
        _draw_axis(sheet, top + HEADING_HEIGHT + _BARS_HEIGHT, steps)
    for (name, counts, kind), top in zip(rows, tops, strict=False):
        mean = _rate_text(counts.sum() / max(len(steps), 1))
        heading = f"{_on_one_line(name)}: {counts.sum():,} in all, {mean} a step"
        sheet.write(_LEFT, top, heading, LARGE)
        _draw_bars(sheet, top + HEADING_HEIGHT, counts, bar, style.KIND_COLOURS[kind])
        _draw_axis(sheet, top + HEADING_HEIGHT + _BARS_HEIGHT, steps)
    return sheet.image


def _course(steps: range, values: NDArray[np.float64]) -> str:
    known = np.flatnonzero(np.isfinite(values))
    if not len(known):
        return "no value"
    peak = known[values[known].argmax()]
    first, last, most = (_rate_text(values[at]) for at in (known[0], known[-1], peak))
    if not np.ptp(values[known]):
        return f"always {most}"
    return f"from {first} to {last}, peak {most} at step {steps[peak]:,}"


def _draw_line(sheet: Sheet, top: int, values: NDArray[np.float64]) -> None:
    """`values` [S] has a number for each step. Those that are not finite leave a gap."""
    known = np.isfinite(values)
    low, high = values[known].min(initial=0), values[known].max(initial=0)
    _draw_scale(sheet, top, low, high)
    edges = np.linspace(_LEFT, sheet.image.width - _RIGHT, len(values) + 1)
    heights = top + _BARS_HEIGHT * (1 - (values - low) / (high - low or 1))
    for is_known, run in itertools.groupby(range(len(values)), known.__getitem__):
        if is_known:
            points = [(edges[at + side], heights[at]) for at in run for side in (0, 1)]
            sheet.pen.line(points, style.KIND_COLOURS["count"], 2)


def _draw_bars(sheet: Sheet, top: int, counts: NDArray[np.int64], bar: int, colour: str) -> None:
    """`counts` [S] has a number for each step, and each bar is the mean of `bar` of them."""
    bottom, steps = top + _BARS_HEIGHT, len(counts)
    pitch = (sheet.image.width - _LEFT - _RIGHT) / max(steps, 1)
    # A last bar that is narrower reaches back, so that it is a mean of as many steps.
    means = {start: counts[: start + bar][-bar:].mean() for start in range(0, steps, bar)}
    _draw_scale(sheet, top, 0, peak := max(means.values(), default=0))
    for start, mean in means.items():
        if mean:
            left, right = (_LEFT + pitch * min(at, steps) for at in (start, start + bar))
            height = max(_BARS_HEIGHT * mean / peak, 1)
            sheet.pen.rectangle((left, bottom - height, max(right - 1, left), bottom), colour)


def _draw_scale(sheet: Sheet, top: int, low: float, high: float) -> None:
    sheet.write(_LEFT - 5, top + _BARS_HEIGHT, _rate_text(low), anchor="rm")
    if high > low:
        sheet.pen.line((_LEFT, top, sheet.image.width - _RIGHT, top), style.GRID)
        sheet.write(_LEFT - 5, top, _rate_text(high), anchor="rm")


def _draw_axis(sheet: Sheet, bottom: int, steps: range) -> None:
    width = sheet.image.width - _LEFT - _RIGHT
    sheet.pen.line((_LEFT, bottom, _LEFT + width, bottom), style.WALL)
    for step in round_numbers(steps.start, steps.stop - 1, width // _TICK_GAP):
        x = _LEFT + width * (step - steps.start + 0.5) / len(steps)
        sheet.pen.line((x, bottom, x, bottom + 3), style.INK)
        sheet.write(x, bottom + 4, f"{step:,}", anchor="ma")


def _rate_text(rate: float) -> str:
    if abs(rate) >= 100:
        return f"{rate:,.0f}"
    return np.format_float_positional(float(rate), 3, False, False, "-")


def _on_one_line(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "..."
