"""Where the agents went and where they got nowhere, over a range of steps."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from jaxsim.render import style
from jaxsim.render.activity import STUCK_STEPS, Activity
from jaxsim.render.sheets import (
    HEADING_HEIGHT,
    LARGE,
    MARGIN,
    Sheet,
    counted,
    round_numbers,
    steps_in_words,
)
from jaxsim.render.tiles import rgb

_AXIS_WIDTH, _AXIS_HEIGHT, _TICK_GAP, _KEY_HEIGHT, _KEY_WIDTH = 32, 18, 48, 48, 330  # pixels
# For each kind of activity: its heading, what is counted, and its colours.
_PANELS = {
    "moved": ("Traffic", "move", style.TRAFFIC_RAMP),
    "blocked": ("Blocked", "move", style.BLOCKED_RAMP),
    "still": ("Standing still", "step", style.STILL_RAMP),
    "stuck": ("Stuck", "step", style.STILL_RAMP),
}


def heat_map(activity: Activity, walls: NDArray[np.bool_], side: int) -> Image.Image:
    """Two rows of two maps. `walls` is [H, W]."""
    height, width = (side * cells for cells in walls.shape)
    across = _AXIS_WIDTH + max(width, _KEY_WIDTH) + MARGIN
    down = HEADING_HEIGHT + _AXIS_HEIGHT + height + MARGIN + _KEY_HEIGHT
    sheet = Sheet(MARGIN + 2 * across, MARGIN + HEADING_HEIGHT + 2 * down)
    first_left = MARGIN + _AXIS_WIDTH
    stuck = f"Stuck is {STUCK_STEPS} steps or more on one cell."
    caption = f"By row and column, in {steps_in_words(activity.steps)}. {stuck}"
    sheet.write(first_left, MARGIN, caption)
    for index, (kind, (heading, noun, ramp)) in enumerate(_PANELS.items()):
        counts = activity.by_cell[kind]
        left, top = first_left + index % 2 * across, MARGIN + HEADING_HEIGHT + index // 2 * down
        sheet.write(left, top, f"{heading}: {counted(counts.sum(), noun)}", LARGE)
        top += HEADING_HEIGHT + _AXIS_HEIGHT
        _draw_map(sheet, left, top, _colours(counts, walls, ramp), side)
        if counts.any():
            _draw_key(sheet, left, top + height + MARGIN // 2, counts, ramp)
    return sheet.image


def _colours(
    counts: NDArray[np.int64], walls: NDArray[np.bool_], ramp: tuple[str, ...]
) -> NDArray[np.uint8]:
    """[H, W, 3], from [H, W] each."""
    colours = np.array([rgb(style.FLOOR), rgb(style.WALL)], np.uint8)[walls.astype(np.uint8)]
    # A few cells take most of the traffic. The square root keeps the others visible.
    colours[counts > 0] = _shades(ramp, np.sqrt(counts[counts > 0] / counts.max()))
    return colours


def _draw_map(sheet: Sheet, left: int, top: int, colours: NDArray[np.uint8], side: int) -> None:
    rows, cols, _ = colours.shape
    height, width = rows * side, cols * side
    cells = Image.fromarray(colours).resize((width, height), Image.Resampling.NEAREST)
    sheet.image.paste(cells, (left, top))
    sheet.pen.rectangle((left - 1, top - 1, left + width, top + height), outline=style.WALL)
    for row in round_numbers(0, rows - 1, height // _TICK_GAP):
        sheet.write(left - 5, top + (row + 0.5) * side, str(row), anchor="rm")
    for col in round_numbers(0, cols - 1, width // _TICK_GAP):
        sheet.write(left + (col + 0.5) * side, top - 3, str(col), anchor="md")


def _draw_key(
    sheet: Sheet, left: int, top: int, counts: NDArray[np.int64], ramp: tuple[str, ...]
) -> None:
    shades = _shades(ramp, np.tile(np.linspace(0, 1, _KEY_WIDTH), (10, 1)))
    sheet.image.paste(Image.fromarray(shades), (left, top))
    most, (row, col) = int(counts.max()), np.unravel_index(counts.argmax(), counts.shape)
    ticks = [(0, "la"), (most, "ra")] + [(most // 4, "ma")] * (most >= 4)
    for count, anchor in ticks:
        x = left + _KEY_WIDTH * (count / most) ** 0.5
        sheet.write(x, top + 13, f"{count:,}", anchor=anchor)
    sheet.write(left + _KEY_WIDTH, top + 29, f"the most is on row {row}, col {col}", anchor="ra")


def _shades(ramp: tuple[str, ...], shares: NDArray[np.float64]) -> NDArray[np.uint8]:
    """[..., 3]: the colours at `shares` [...] of the way along a ramp."""
    stops, channels = np.linspace(0, 1, len(ramp)), np.array([rgb(stop) for stop in ramp]).T
    return np.stack([np.interp(shares, stops, each) for each in channels], -1).astype(np.uint8)
