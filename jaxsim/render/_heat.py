"""Where the agents went and where they were stopped, over a whole recording."""

import itertools

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from jaxsim.formats.recording import Arrays
from jaxsim.render import _style as style
from jaxsim.render._frames import each_frame, is_blocked
from jaxsim.render._tiles import rgb

_MARGIN, _HEADING, _KEY_HEIGHT, _KEY_WIDTH = 16, 32, 48, 280  # pixels


def count_moves(arrays: Arrays) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """[H, W] each: the moves into each cell, and the blocked moves of agents that ended on it."""
    traffic, blocked = np.zeros((2, *arrays["walls"].shape[1:]), np.int32)
    for before, after in itertools.pairwise(each_frame(arrays)):
        cells, changed = after["positions"], after["positions"] != before["positions"]
        moved, stopped = changed[:, 0] | changed[:, 1], is_blocked(after["outcome"])
        for counts, who in ((traffic, moved), (blocked, stopped)):
            np.add.at(counts, tuple(cells[who & before["present"]].T), 1)
    return traffic, blocked


def heat_map(arrays: Arrays, side: int) -> Image.Image:
    walls, (traffic, blocked) = arrays["walls"][0], count_moves(arrays)
    height, width = (side * cells for cells in walls.shape)
    pitch = max(width, _KEY_WIDTH) + _MARGIN
    key_top = _MARGIN + _HEADING + height + _MARGIN
    sheet = Image.new("RGB", (_MARGIN + 2 * pitch, key_top + _KEY_HEIGHT), style.WHITE)
    pen, large, small = ImageDraw.Draw(sheet), *map(ImageFont.load_default, (18, 13))
    panels = (
        (f"Traffic: {traffic.sum():,} moves", traffic, style.TRAFFIC_RAMP),
        (f"Blocked: {blocked.sum():,} moves", blocked, style.BLOCKED_RAMP),
    )
    for index, (heading, counts, ramp) in enumerate(panels):
        left, most = _MARGIN + index * pitch, max(int(counts.max()), 1)
        ground = np.array([rgb(style.FLOOR), rgb(style.WALL)], np.uint8)
        colours = ground[walls.astype(np.uint8)]
        # A few cells take most of the traffic. The square root keeps the others visible.
        colours[counts > 0] = _shades(ramp, np.sqrt(counts[counts > 0] / most))
        panel = Image.fromarray(colours).resize((width, height), Image.Resampling.NEAREST)
        pen.text((left, _MARGIN), heading, style.INK, large)
        sheet.paste(panel, (left, _MARGIN + _HEADING))
        key = _shades(ramp, np.tile(np.linspace(0, 1, _KEY_WIDTH), (10, 1)))
        sheet.paste(Image.fromarray(key), (left, key_top))
        ticks = (0, "0", "la"), (0.5, f"{most / 4:,g}", "ma"), (1, f"{most:,} in a cell", "ra")
        for share, text, anchor in ticks:
            pen.text((left + share * _KEY_WIDTH, key_top + 14), text, style.INK, small, anchor)
    return sheet


def _shades(ramp: tuple[str, ...], shares: NDArray[np.float64]) -> NDArray[np.uint8]:
    """[..., 3]: the colours at `shares` [...] of the way along a ramp."""
    stops, channels = np.linspace(0, 1, len(ramp)), np.array([rgb(stop) for stop in ramp]).T
    return np.stack([np.interp(shares, stops, each) for each in channels], -1).astype(np.uint8)
