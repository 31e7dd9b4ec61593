"""Every chart is made and saved here. Matplotlib is slow to import, so import this late."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from jaxsim.files.writing import write_atomically
from jaxsim.means import Estimate

DPI = 100
_MARKERS = "os^Dv<>p"
_MOST_MARKERS = 20  # on one line
_drawing = threading.Lock()  # Matplotlib's settings belong to the whole process


class Line(NamedTuple):
    """Lines with one label have one colour and marker, in every panel."""

    label: str
    points: Sequence[tuple[float, Estimate]]  # in the order of x
    variant: str = ""  # a line that has one is dashed, and its key is "label, variant"


class Panel(NamedTuple):
    title: str
    lines: Sequence[Line]
    xlabel: str
    ylabel: str = ""
    yscale: str = "linear"
    ylim: tuple[float, float] | None = None


@contextlib.contextmanager
def chart(path: Path, inches: tuple[float, float], **options: Any) -> Iterator[Figure]:
    """A figure that is saved at `path` when the block ends, in the format of its suffix."""
    # Names come from users, and a `$` in one is no formula.
    with _drawing, matplotlib.rc_context({"text.parse_math": False, "savefig.bbox": None}):
        yield (figure := Figure(figsize=inches, dpi=DPI, **options))
        with write_atomically(path) as file:
            figure.savefig(file, format=path.suffix[1:] or "png", dpi=DPI)


def whole_numbers(*each: Axis) -> None:
    for axis in each:
        axis.set_major_locator(
            MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
        )
        axis.set_major_formatter("{x:z,.0f}")


def draw_panels(panels: Sequence[Panel], path: Path, across: int, curves: bool = False) -> None:
    """Means with their intervals: as bars at whole numbers, or as bands around `curves`."""
    across = min(across, len(panels))
    down = -(-len(panels) // across)
    width, height = (3.4, 2.6) if len(panels) > 2 else (5, 3.4)
    labels = list(dict.fromkeys(line.label for panel in panels for line in panel.lines))
    keys: dict[str, Line2D] = {}
    with chart(path, (width * across, height * down), layout="constrained") as figure:
        for index, panel in enumerate(panels):
            axes = figure.add_subplot(down, across, index + 1)
            for line in panel.lines:
                if drawn := _draw_line(axes, line, labels.index(line.label), curves):
                    keys[", ".join(filter(None, (line.label, line.variant)))] = drawn
            _label(axes, panel, curves)
        if any(keys):
            figure.legend(keys.values(), keys.keys(), loc="outside upper center", ncols=across)


def _draw_line(axes: Axes, line: Line, number: int, is_curve: bool) -> Line2D | None:
    if not (known := [(x, *each) for x, each in line.points if each.mean is not None]):
        return None
    (x, means, lows, highs), colour = np.array(known, float).T, f"C{number}"
    if is_curve:
        axes.fill_between(x, lows, highs, alpha=0.25, linewidth=0, color=colour)
    else:
        axes.vlines(x, lows, highs, color=colour, alpha=0.6)
    marker = _MARKERS[number % len(_MARKERS)] if len(x) < _MOST_MARKERS else ""
    dashes = "--" if line.variant else "-"
    return axes.plot(x, means, dashes, color=colour, marker=marker, fillstyle="none")[0]


def _label(axes: Axes, panel: Panel, is_curve: bool) -> None:
    axes.set_title(panel.title, fontsize="medium")
    axes.set(xlabel=panel.xlabel, ylabel=panel.ylabel)
    axes.grid(alpha=0.3)
    if panel.yscale == "log" and axes.lines:
        _make_logarithmic(axes)
    if panel.ylim:
        axes.set_ylim(panel.ylim)
    if not is_curve:
        whole_numbers(axes.xaxis)


def _make_logarithmic(axes: Axes) -> None:
    """Whole powers of ten around the means. The interval of a few samples may span many more."""
    powers = np.log10(np.concatenate([line.get_ydata() for line in axes.lines]))
    axes.set_yscale("log")
    axes.set_ylim(10 ** np.floor(powers.min() - 0.1), 10 ** np.ceil(powers.max() + 0.1))
    axes.yaxis.set_major_formatter("{x:g}")  # its own labels are formulas
    axes.minorticks_off()
