"""What the heat map and the chart of rates share: a sheet that is laid out in pixels."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxsim.render import style
from jaxsim.render.charts import DPI

MARGIN, HEADING_HEIGHT = 16, 30  # pixels
LARGE, SMALL = 12, 9  # sizes of text, in points
HAIRLINE = 72 / DPI  # one pixel, in points


def write(figure: Figure, left: int, top: int, text: str, size: int = SMALL, **place: Any) -> None:
    width, height = figure.bbox.size
    figure.text(left / width, 1 - top / height, text, size=size, color=style.INK, va="top", **place)


def add_axes(figure: Figure, left: int, top: int, width: int, height: int) -> Axes:
    across, down = figure.bbox.size
    axes = figure.add_axes(
        (left / across, 1 - (top + height) / down, width / across, height / down)
    )
    axes.set_facecolor(style.WHITE)
    axes.spines[:].set(color=style.WALL, linewidth=HAIRLINE)
    axes.tick_params(labelsize=SMALL, colors=style.INK, length=2, pad=2)
    return axes


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def steps_in_words(steps: range) -> str:
    if len(steps) > 1:
        return f"steps {steps[0]:,} to {steps[-1]:,}"
    return f"step {steps[0]:,}" if steps else "no steps"
