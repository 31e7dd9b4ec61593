"""Pictures of whole frames. Each distinct cell is drawn once, and a frame is one gather."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsim.formats.recording import Arrays
from jaxsim.inputs.values import as_count
from jaxsim.render import style
from jaxsim.render.events import on_goal
from jaxsim.render.frames import flat_cells, has_goal, is_blocked, one_frame, top_planes
from jaxsim.render.tiles import IDLE, LOOK, PLANE, Mark, tile
from jaxsim.scene import Scene

MAX_CELL_SIZE = 128
MAX_PIXELS_A_SIDE = 16_384

_FLOOR_LOOK, _WALL_LOOK = np.array([(0, 0, 0, 0, 0), (0, 0, 0, Mark.WALL, 0)], LOOK).view(np.int64)


def to_rgb(scene: Scene, *, cell_size: int | None = None) -> NDArray[np.uint8]:
    """Draw one world as a picture. This runs on the host, so it cannot be traced.

    Args:
        scene: One world's scene, from `env.scene(state)`.
        cell_size: A cell's side in pixels, from 1 to 128. The default, at most 48, aims at a
            picture of 512 to 1,024 pixels a side.

    Returns:
        A NumPy array, uint8 [H * cell_size, W * cell_size, 3].

    Raises:
        ValueError: The picture would have more than 16,384 pixels a side.
    """
    frame = one_frame(scene)
    return draw(frame, cell_side(frame["walls"].shape, cell_size))


def draw(frame: Arrays, side: int) -> NDArray[np.uint8]:
    looks, places = layout(frame, side)
    return mosaic([tile(look, side, False) for look in looks], places)


def cell_side(size: tuple[int, ...], wanted: int | None) -> int:
    """A cell's side in pixels. By default it is 1 or even, as video codecs want."""
    cells = max(size)
    if wanted is None:
        side = min(max(512 // cells, min(1024 // cells, 8)), 48)
        return max(side - side % 2, 1)
    side = as_count("the cell size", wanted, 1, MAX_CELL_SIZE)
    if side * cells > MAX_PIXELS_A_SIDE:
        raise ValueError(
            f"a picture is at most {MAX_PIXELS_A_SIDE:,} pixels a side, "
            f"so the cell size of this map is at most {MAX_PIXELS_A_SIDE // cells}, got {side}"
        )
    return side


def mosaic(tiles: list[NDArray[np.uint8]], places: NDArray[np.int32]) -> NDArray[np.uint8]:
    """[H * side, W * side, C], from tiles [side, side, C] and which goes in each cell [H, W]."""
    (height, width), (side, _, channels) = places.shape, tiles[0].shape
    strips = np.stack(tiles, axis=1).reshape(side, len(tiles), side * channels)
    picture = np.empty((height, side, width, side * channels), np.uint8)
    for line, strip in enumerate(strips):
        picture[:, line] = strip.take(places, axis=0)
    return picture.reshape(height * side, width * side, channels)


def layout(frame: Arrays, side: int) -> tuple[list[int], NDArray[np.int32]]:
    """The distinct looks of a frame, and an index into them for each cell [H, W]."""
    cells, looks = _occupied(frame)
    if side < style.LEAST_FOR_SHAPES and "teams" not in frame:
        _colour_by_state(looks)
    places, bare = frame["walls"].astype(np.int32), [int(_FLOOR_LOOK), int(_WALL_LOOK)]
    if "planes" in frame:
        tops = top_planes(frame)
        looks["item"] += tops.take(cells) * np.uint8(PLANE)
        places = np.where(tops, tops + 1, places)
        numbers = range(1, len(frame["planes"]) + 1)
        bare += np.array([(n * PLANE, 0, 0, 0, 0) for n in numbers], LOOK).view(np.int64).tolist()
    distinct, which = np.unique(looks.view(np.int64), return_inverse=True)
    places.flat[cells] = which + len(bare)
    return [*bare, *distinct.tolist()], places


def topmost(cells: NDArray[np.int16], shown: NDArray[np.bool_], width: int) -> tuple[Any, Any, Any]:
    """The flat cells that hold a `shown` thing, and the lowest index and the count on each."""
    indices = np.flatnonzero(shown)
    flat = flat_cells(cells, width)[indices]
    distinct, first, counts = np.unique(flat, return_index=True, return_counts=True)
    return distinct, indices[first], counts


def _colour_by_state(looks: NDArray[np.void]) -> None:
    colours = {state: index + 1 for state, index in style.STATE_COLOURS.items()}
    looks["goal"][looks["goal"] > 0] = colours["goal"]
    agents = looks["agent"] > 0
    looks["agent"][agents] = colours["agent"] | (looks["agent"][agents] & IDLE)
    for state, mark in (("arrived", Mark.ARRIVED), ("blocked", Mark.BLOCKED)):
        looks["agent"][looks["marks"] & mark > 0] = colours[state]
    looks["marks"] &= np.uint8(Mark.WALL)


def _occupied(frame: Arrays) -> tuple[NDArray[np.int32], NDArray[np.void]]:
    """The flat cells that hold more than floor or wall, and the look of each."""
    positions, present, width = frame["positions"], frame["present"], frame["walls"].shape[1]
    colours = frame.get("teams", np.arange(len(positions))) % len(style.AGENT_COLOURS) + 1
    layers = {"agent": (positions, present)}
    layers["blocked"] = positions, present & is_blocked(frame["outcome"])
    if "goals" in frame:
        layers["goal"] = frame["goals"], has_goal(frame)
        layers["arrived"] = positions, on_goal(frame)
    if "items" in frame:
        layers["item"] = frame["items"], frame["item_kinds"] >= 0
    tops = {name: topmost(*layer, width) for name, layer in layers.items()}
    cells = np.unique(np.concatenate([top[0] for top in tops.values()]))
    at = {name: np.searchsorted(cells, top[0]) for name, top in tops.items()}
    who = {name: top[1] for name, top in tops.items()}

    looks = np.zeros(len(cells), LOOK)
    marks = frame["walls"].take(cells) * Mark.WALL
    looks["agent"][at["agent"]] = colours[who["agent"]]
    if "idle" in frame:
        looks["agent"][at["agent"][frame["idle"][who["agent"]]]] += IDLE
    marks[at["agent"]] |= (tops["agent"][2] > 1) * Mark.CROWD
    marks[at["blocked"]] |= Mark.BLOCKED
    if "headings" in frame:
        marks[at["agent"]] |= frame["headings"][who["agent"]].astype(np.uint8) * np.uint8(
            Mark.HEADING
        )
    if "goals" in frame:
        for layer in ("goal", "arrived"):
            looks["goal"][at[layer]] = colours[who[layer]]
        marks[at["arrived"]] |= Mark.ARRIVED
    if "items" in frame:
        looks["item"][at["item"]] = frame["item_kinds"][who["item"]] % len(style.ITEMS) + 1
    for layer, name in (("item", "item_labels"), ("agent", "labels")):
        if name in frame:
            uncovered = (looks["agent"][at[layer]] == 0) | (layer == "agent")
            looks["label"][at[layer][uncovered]] = frame[name][who[layer][uncovered]]
            marks[at[layer][uncovered]] |= Mark.LABELLED
    if "items" in frame:
        piled = (tops["item"][2] > 1) & (looks["agent"][at["item"]] == 0)
        looks["label"][at["item"][piled]] = tops["item"][2][piled]
        marks[at["item"][piled]] |= Mark.LABELLED | Mark.CROWD * ("item_labels" in frame)
    looks["marks"] = marks
    return cells, looks
