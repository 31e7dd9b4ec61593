"""The picture of one cell, for each combination of things that can be in it."""

import enum
import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFont

from jaxsim.render import style

# The first three are 0 for nothing, or else one more than an index into the style's tables.
# The fields fill 8 bytes, so that looks can be sorted and compared as integers.
LOOK = np.dtype([("item", "u1"), ("goal", "u1"), ("agent", "u1"), ("marks", "u1"), ("label", "f4")])
PLANE = 16  # `item` also holds this many times the number of the cell's plane, counted from 1
IDLE = 16  # `agent` also holds this if the agent is idle

_SMOOTHING = 4  # tiles are drawn this many times too large


class Mark(enum.IntEnum):
    WALL = 1
    BLOCKED = 2
    CROWD = 4  # with no agent: the label counts items that have labels of their own
    ARRIVED = 8
    LABELLED = 16
    HEADING = 32  # times the heading, which fills the three bits that are left


def rgb(colour: str) -> NDArray[np.float64]:
    return np.array(ImageColor.getrgb(colour), np.float64)


@functools.cache
def palette() -> NDArray[np.uint8]:
    """[P, 3]: the style's colours, and the blends of them that smooth edges need."""
    names = style.FLOOR, style.WALL, style.GRID, style.INK, style.WHITE, *style.AGENT_COLOURS
    plain = np.array([rgb(name) for name in (*names, *(item[0] for item in style.ITEMS))])
    blends = [
        plain + share * (rgb(ground) - plain)
        for ground in (style.FLOOR, style.INK)
        for share in (0.25, 0.5, 0.75)
    ]
    planes = [rgb(name) for name in style.PLANE_COLOURS]
    return np.concatenate([plain, *blends, planes]).round().astype(np.uint8)


@functools.lru_cache(maxsize=4096)
def tile(look: int, side: int, indexed: bool) -> NDArray[np.uint8]:
    """RGB [side, side, 3], or indices into the palette [side, side, 1]."""
    if indexed:
        colours = palette().astype(np.int32)
        distances = (colours**2).sum(axis=1) - tile(look, side, False) @ (2 * colours.T)
        nearest: NDArray[np.uint8] = distances.argmin(axis=-1)[..., None].astype(np.uint8)
        return nearest
    fields = np.array(look, np.int64).view(LOOK).item()
    if side < style.LEAST_FOR_SHAPES:
        return np.full((side, side, 3), _plain_colour(*fields[:4]), np.uint8)
    return np.asarray(_drawn(side, *fields).reduce(_SMOOTHING))


def _tint(colour: str, share: float) -> tuple[int, ...]:
    blend = rgb(style.FLOOR) + share * (rgb(colour) - rgb(style.FLOOR))
    return tuple(blend.round().astype(int).tolist())


def _agent_colour(agent: int) -> tuple[int, ...]:
    idle, agent = divmod(agent, IDLE)
    return _tint(style.AGENT_COLOURS[agent - 1], style.IDLE_TINT if idle else 1)


def _ground(plane: int, marks: int) -> str:
    if plane:
        return style.PLANE_COLOURS[(plane - 1) % len(style.PLANE_COLOURS)]
    return style.WALL if marks & Mark.WALL else style.FLOOR


def _plain_colour(item: int, goal: int, agent: int, marks: int) -> Any:
    plane, item = divmod(item, PLANE)
    if agent:
        return rgb(style.INK) if marks & Mark.BLOCKED else _agent_colour(agent)
    if item:
        return rgb(style.ITEMS[item - 1][0])
    if goal:
        return _tint(style.AGENT_COLOURS[goal - 1], 0.25)
    return rgb(_ground(plane, marks))


def _arrow(heading: int, labelled: bool) -> list[float]:
    """Its corners in a cell of side 1: x, y, x, y and so on."""
    corners = np.array(style.ARROWS[labelled]).view(complex) - (0.5 + 0.5j)
    turned = corners * 1j ** style.HEADINGS[heading][1] + (0.5 + 0.5j)
    return list(turned.view(float))


def _drawn(side: int, item: int, goal: int, agent: int, marks: int, label: float) -> Image.Image:
    full, detailed = side * _SMOOTHING, side >= style.LEAST_FOR_DETAIL
    plane, item = divmod(item, PLANE)
    image = Image.new("RGB", (full, full), _ground(plane, marks))
    pen = ImageDraw.Draw(image)

    def box(inset: float, shift: float = 0) -> tuple[int, int, int, int]:
        low, high = round((inset + shift) * full), round((1 - inset + shift) * full) - 1
        return low, low, high, high

    if detailed and not marks & Mark.WALL:
        pen.rectangle((-full, -full, full - 1, full - 1), outline=style.GRID, width=_SMOOTHING)
    if item:
        colour, _, corners = style.ITEMS[item - 1]
        pen.polygon([each * full for each in corners], colour, style.INK, max(full // 24, 1))
    if goal:
        colour = style.AGENT_COLOURS[goal - 1]
        if marks & Mark.ARRIVED:
            pen.rounded_rectangle(box(0), 0.16 * full, _tint(colour, 0.5))
        else:
            inset, line = round(0.19 * side) / side, max(round(0.1 * side), 1) * _SMOOTHING
            pen.rounded_rectangle(box(inset), 0.1 * full, None, colour, line)
    if agent:
        fill = _agent_colour(agent)
        inset, shift = (0.1 if detailed else 0.03), 0.0
        if marks & Mark.CROWD and detailed:
            inset, shift = 0.14, -0.07
            pen.ellipse(box(inset, 0.11), fill)
            pen.ellipse(box(inset - 0.05, shift), style.WHITE)
        if marks & Mark.BLOCKED:
            pen.ellipse(box(max(inset - 0.08, 0), shift), style.INK)
            inset = 0.17 if detailed else 0.24
        pen.ellipse(box(inset, shift), fill)
        if heading := marks // Mark.HEADING:
            labelled = bool(marks & Mark.LABELLED) and detailed and math.isfinite(label)
            pen.polygon([(each + shift) * full for each in _arrow(heading, labelled)], style.WHITE)
    if marks & Mark.LABELLED and detailed and math.isfinite(label):
        text = f"{label:.0f}" if label.is_integer() or abs(label) >= 100 else f"{label:.2g}"
        text = f"x{text}" if marks & Mark.CROWD and not agent else text
        ink = style.ITEMS[item - 1][1] if not agent else style.WHITE
        font = ImageFont.load_default(max(full * min(0.56, 0.96 / len(text)), 1))
        middle = full * (0.43 if marks & Mark.CROWD and agent else 0.5)
        pen.text((middle, middle), text, ink, font, "mm", stroke_width=full // 56)
    return image
