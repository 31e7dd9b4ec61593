"""Where the agents went and where they got nowhere, over a range of steps."""

from typing import NamedTuple

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray

from jaxsim.render import style
from jaxsim.render.activity import STUCK_STEPS, Activity
from jaxsim.render.charts import whole_numbers
from jaxsim.render.sheets import (
    HEADING_HEIGHT,
    LARGE,
    MARGIN,
    add_axes,
    counted,
    steps_in_words,
    write,
)
from jaxsim.render.tiles import rgb

_AXIS_WIDTH, _AXIS_HEIGHT, _KEY_HEIGHT, _KEY_WIDTH = 32, 18, 48, 330  # pixels
# For each kind of activity: its heading, what is counted, and its colours.
_PANELS = {
    "moved": ("Traffic", "move", style.TRAFFIC_RAMP),
    "blocked": ("Blocked", "move", style.BLOCKED_RAMP),
    "still": ("Standing still", "step", style.STILL_RAMP),
    "stuck": ("Stuck", "step", style.STILL_RAMP),
}


class HeatMap(NamedTuple):
    """Two rows of two maps."""

    walls: NDArray[np.bool_]  # [H, W]
    side: int  # of a cell, in pixels

    @property
    def size(self) -> tuple[int, int]:
        """The width and the height, in pixels."""
        across, down = self._pitch
        return MARGIN + 2 * across, MARGIN + HEADING_HEIGHT + 2 * down

    @property
    def _pitch(self) -> tuple[int, int]:
        """From one map to the next, across and down."""
        height, width = (self.side * cells for cells in self.walls.shape)
        down = HEADING_HEIGHT + _AXIS_HEIGHT + height + MARGIN + _KEY_HEIGHT
        return _AXIS_WIDTH + max(width, _KEY_WIDTH) + MARGIN, down

    def draw(self, figure: Figure, activity: Activity) -> None:
        (across, down), first_left = self._pitch, MARGIN + _AXIS_WIDTH
        caption = f"By row and column, in {steps_in_words(activity.steps)}."
        stuck = f"Stuck is {STUCK_STEPS} steps or more on one cell."
        write(figure, first_left, MARGIN, f"{caption} {stuck}")
        for index, (kind, (heading, noun, ramp)) in enumerate(_PANELS.items()):
            counts = activity.by_cell[kind]
            left, top = first_left + index % 2 * across, MARGIN + HEADING_HEIGHT + index // 2 * down
            write(figure, left, top, f"{heading}: {counted(counts.sum(), noun)}", LARGE)
            top += HEADING_HEIGHT + _AXIS_HEIGHT
            # A few cells take most of the traffic. The square root keeps the others visible.
            norm = PowerNorm(0.5, 0, max(counts.max(), 1))
            shades = ScalarMappable(norm, LinearSegmentedColormap.from_list(kind, ramp))
            self._draw_map(figure, left, top, counts, shades)
            if counts.any():
                _draw_key(figure, left, top + self.side * len(counts) + MARGIN // 2, counts, shades)

    def _draw_map(
        self, figure: Figure, left: int, top: int, counts: NDArray[np.int64], shades: ScalarMappable
    ) -> None:
        colours = np.array([rgb(style.FLOOR), rgb(style.WALL)], np.uint8)[self.walls * 1]
        colours[counts > 0] = np.rint(255 * shades.to_rgba(counts[counts > 0])[:, :3])
        rows, cols = counts.shape
        axes = add_axes(figure, left, top, self.side * cols, self.side * rows)
        axes.imshow(colours, interpolation="nearest", aspect="auto", origin="upper")
        axes.spines[:].set_position(("outward", 1))  # so that the frame hides no cell
        axes.xaxis.tick_top()
        whole_numbers(axes.xaxis, axes.yaxis)


def _draw_key(
    figure: Figure, left: int, top: int, counts: NDArray[np.int64], shades: ScalarMappable
) -> None:
    most, (row, col) = int(counts.max()), np.unravel_index(counts.argmax(), counts.shape)
    axes, ticks = add_axes(figure, left, top, _KEY_WIDTH, 10), sorted({0, most // 4, most})
    figure.colorbar(shades, axes, orientation="horizontal", ticks=ticks, format="{x:,.0f}")
    axes.get_xticklabels()[-1].set_horizontalalignment("right")
    write(figure, left + _KEY_WIDTH, top + 31, f"the most is on row {row}, col {col}", ha="right")
