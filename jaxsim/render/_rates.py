"""How often each event happened and how many agents got nowhere, as bars along the steps."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from jaxsim.render import _style as style
from jaxsim.render._activity import Activity
from jaxsim.render._sheets import (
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
    """A row of bars for each event, and for being blocked, standing still and being stuck."""
    steps = activity.steps
    rows = [(name, counts, "event") for name, counts in activity.events.items()]
    rows += [(name, activity.by_step[kind], kind) for kind, name in _LASTING.items()]
    down = HEADING_HEIGHT + _BARS_HEIGHT + _AXIS_HEIGHT
    sheet = Sheet(width, MARGIN + HEADING_HEIGHT + len(rows) * down)
    bar = max(math.ceil(len(steps) / style.MOST_BARS), 1)
    caption = f"Agents a step, in {steps_in_words(steps)}. A bar spans {counted(bar, 'step')}."
    sheet.write(_LEFT, MARGIN, caption)
    for index, (name, counts, kind) in enumerate(rows):
        top = MARGIN + HEADING_HEIGHT + index * down
        mean = _rate_text(counts.sum() / max(len(steps), 1))
        heading = f"{_on_one_line(name)}: {counts.sum():,} in all, {mean} a step"
        sheet.write(_LEFT, top, heading, LARGE)
        _draw_bars(sheet, top + HEADING_HEIGHT, steps, counts, bar, style.KIND_COLOURS[kind])
    return sheet.image


def _draw_bars(
    sheet: Sheet, top: int, steps: range, counts: NDArray[np.int64], bar: int, colour: str
) -> None:
    """`counts` [S] has a number for each of `steps`, and each bar is the mean of `bar` of them."""
    width, bottom = sheet.image.width - _LEFT - _RIGHT, top + _BARS_HEIGHT
    pitch = width / max(len(steps), 1)
    means = {start: counts[start : start + bar].mean() for start in range(0, len(steps), bar)}
    if peak := max(means.values(), default=0):
        sheet.pen.line((_LEFT, top, _LEFT + width, top), style.GRID)
        sheet.write(_LEFT - 5, top, _rate_text(peak), anchor="rm")
    for start, mean in means.items():
        if mean:
            left, right = (_LEFT + pitch * min(at, len(steps)) for at in (start, start + bar))
            height = max(_BARS_HEIGHT * mean / peak, 1)
            sheet.pen.rectangle((left, bottom - height, right - 1, bottom), colour)
    sheet.pen.line((_LEFT, bottom, _LEFT + width, bottom), style.WALL)
    sheet.write(_LEFT - 5, bottom, "0", anchor="rm")
    for step in round_numbers(steps.start, steps.stop - 1, width // _TICK_GAP):
        x = _LEFT + pitch * (step - steps.start + 0.5)
        sheet.pen.line((x, bottom, x, bottom + 3), style.INK)
        sheet.write(x, bottom + 4, f"{step:,}", anchor="ma")


def _rate_text(rate: float) -> str:
    return f"{rate:,.0f}" if rate >= 100 else np.format_float_positional(rate, 3, False, False, "-")


def _on_one_line(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "..."
