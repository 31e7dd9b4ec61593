"""One agent's quickest path among the paths of others, found by a wavefront on planes of bits.

Wave t holds every pose that the agent can have at time t, so the search needs no heap. A wave
covers a window of 32 rows and 64 columns that follows a guiding path, so a step takes the same
time on any map. The map is cut into strips of 64 columns that overlap by half, which makes each
window one run of words in each plane.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsim.grid.actions import NUM_ACTIONS, NUM_DIRECTIONS, STEPS
from jaxsim.search.costs.poses import pack
from jaxsim.search.native import (
    below,
    cell_of,
    col_of,
    hot,
    layer_of,
    row_of,
    tiny,
    unsigned,
    whole,
)

NO_PATH = -1
_ROWS, _STRIDE = 32, 32
# Blank rows around a wave: one for a cell's neighbours, and one for the window's own move.
_MARGIN = 2
_WAVE = _ROWS + 2 * _MARGIN
# The planes of a time: the cells that are held, and the edges that were just crossed. An edge is
# marked on its lower or its right cell. Two agents that cross one edge at once would swap.
_HELD, _SIDEWAYS, _UPRIGHT = range(3)
_PLANES = 3
_STEPS = np.array([pack(*step) for step in STEPS.tolist()])
_ONE = np.uint64(1)
# What the actions that end in a pose have added to it: for an agent that steps freely, and then for
# a robot by its direction, which waits, drives or turns.
_ADDED = np.array(
    [[0, *_STEPS], *([0, _STEPS[way], way - (way ^ 2), way - (way ^ 3), 0] for way in range(4))]
)
# By a set of those actions, 60 entries among which each of them is equally frequent.
_ONE_OF = np.array(
    [np.resize([bit for bit in range(5) if bits >> bit & 1] or [0], 60) for bits in range(32)], "u1"
)


class Board(NamedTuple):
    """The reservations of all paths, up to the horizon T, on S strips of H rows."""

    free: Any  # uint64 [S * H]
    planes: Any  # uint64 [(T + 2) * S * 3 * H]
    waves: Any  # uint64 [(T + 1) * layers * `_WAVE`]
    strips: int
    height: int
    layers: int
    rows: int  # `_ROWS`. LLVM would unroll a loop of a known length, and not vectorize it.


def board_bytes(size: tuple[int, ...], length: int) -> int:
    return 8 * length * _PLANES * max(size[0], _ROWS) * _strips(size[1])


def new_board(walls: NDArray[np.bool_], length: int, layers: int) -> Board:
    height, strips = max(len(walls), _ROWS), _strips(walls.shape[1])
    cells = np.zeros((height, (strips + 1) * _STRIDE), bool)
    cells[: len(walls), : walls.shape[1]] = ~walls
    halves = np.packbits(cells, axis=1, bitorder="little").view("<u4").T.astype(np.uint64)
    free = (halves[:-1] | halves[1:] << _STRIDE).ravel()
    planes = np.zeros(board_bytes(walls.shape, length + 1) // 8, np.uint64)
    waves = np.zeros(length * layers * _WAVE, np.uint64)
    return Board(free, planes, waves, strips, height, layers, _ROWS)


def _strips(width: int) -> int:
    return max(-(-width // _STRIDE) - 1, 1)


@tiny
def _word(board: Board, time: int, strip: int, row: int) -> Any:
    """The index in the first plane."""
    return (time * board.strips + strip) * _PLANES * board.height + row


@tiny
def _flip(board: Board, time: int, plane: int, pose: int, change: Any) -> Any:
    """A cell's bit as it was, after it is xor-ed with `change` in each strip that has it."""
    col, last = col_of(pose), board.strips - 1
    strip = min(col // _STRIDE, last)
    index = _word(board, time, strip, row_of(pose)) + plane * board.height
    bit = unsigned(col - strip * _STRIDE)
    word = board.planes[unsigned(index)]
    if change:
        board.planes[unsigned(index)] = word ^ _ONE << bit
        if strip and bit < _STRIDE:
            board.planes[unsigned(index - _PLANES * board.height)] ^= _ONE << bit + unsigned(
                _STRIDE
            )
    return whole(word >> bit & _ONE)


@tiny
def is_held(board: Board, time: int, pose: int) -> Any:
    return _flip(board, time, whole(_HELD), pose, whole(0))


@tiny
def _edge(board: Board, time: int, here: int, there: int, change: int) -> Any:
    plane = _SIDEWAYS + (row_of(here) != row_of(there))
    return _flip(board, time, plane, max(here, there), change)


@tiny
def is_crossed(board: Board, time: int, here: int, there: int) -> Any:
    return cell_of(here) != cell_of(there) and _edge(board, time, here, there, whole(0)) > 0


@hot
def toggle(board: Board, path: Any, since: int, until: int) -> Any:
    """Enter the steps of `path` between two times, or take them out. Was any of their bits set?"""
    was_set, change = 0, whole(1)
    for time in range(since + 1, until + 1):
        here, there = whole(path[unsigned(time - 1)]), whole(path[unsigned(time)])
        was_set |= _flip(board, time, whole(_HELD), there, change)
        if cell_of(here) != cell_of(there):
            was_set |= _edge(board, time, here, there, change)
    return was_set > 0


@tiny
def _window(board: Board, pose: int) -> Any:
    """The strip and the top row of the window around `pose`."""
    strip = min(max(col_of(pose) - _STRIDE // 2, 0) // _STRIDE, board.strips - 1)
    return strip, min(max(row_of(pose) - _ROWS // 2, 0), board.height - _ROWS)


@tiny
def _holds(board: Board, time: int, strip: int, top: int, pose: int) -> Any:
    """Whether the wave of `time` has `pose`, which may be off the map."""
    row, bit = unsigned(row_of(pose) - top), unsigned(col_of(pose) - strip * _STRIDE)
    first = unsigned((time * board.layers + layer_of(pose)) * _WAVE + _MARGIN)
    return row < _ROWS and bit < 2 * _STRIDE and board.waves[first + row] >> bit & _ONE > 0


@hot
def quickest(board: Board, guide: Any, path: Any, times: Any, goal: int, seed: Any) -> Any:
    """The time at which a new `path` reaches the cell `goal`, or `NO_PATH`.

    It leaves `guide` at the first of the three `times`, and arrives between the other two.
    """
    since, earliest, deadline = times
    time, pose = since, whole(guide[since])
    strip, top = _window(board, pose)
    first = time * board.layers * _WAVE
    for index in range(first, first + board.layers * _WAVE):
        board.waves[unsigned(index)] = 0
    first += layer_of(pose) * _WAVE + _MARGIN
    board.waves[first + row_of(pose) - top] = _ONE << unsigned(col_of(pose) - strip * _STRIDE)
    while earliest <= deadline:
        for layer in range(board.layers if time >= earliest else 0):
            if _holds(board, time, strip, top, goal + layer):
                path[time] = goal + layer
                _walk_back(board, guide, path, since, time, seed)
                return time
        if time == deadline:
            break
        time += 1
        old_strip, old_top = strip, top
        strip, top = _window(board, whole(guide[unsigned(time)]))
        if not _spread(board, time, strip, top, strip - old_strip, top - old_top):
            break
    return NO_PATH


@tiny
def _spread(board: Board, time: int, strip: int, top: int, across: int, down: int) -> Any:
    """Make the wave of `time`, whose window has moved `across` and `down`. Is anything in it?"""
    waves, planes, free, u = board.waves, board.planes, board.free, unsigned
    held, ground = _word(board, time, strip, top), strip * board.height + top
    sideways, upright = held + _SIDEWAYS * board.height, held + _UPRIGHT * board.height
    new = time * board.layers * _WAVE + _MARGIN
    old = new - board.layers * _WAVE + down
    right, left, reached = u(_STRIDE * (across > 0)), u(_STRIDE * (across < 0)), u(0)
    if board.layers == 1:
        for row in range(board.rows):
            level, edges = waves[u(old + row)] >> right << left, planes[u(sideways + row)]
            above = (waves[u(old + row - 1)] >> right << left) & ~planes[u(upright + row)]
            under = (waves[u(old + row + 1)] >> right << left) & ~planes[u(upright + row + 1)]
            wave = level | above | under | (level & ~edges) >> _ONE | level << _ONE & ~edges
            waves[u(new + row)] = wave = wave & free[u(ground + row)] & ~planes[u(held + row)]
            reached |= wave
        return reached > 0
    # A robot keeps its pose, turns from one of the two on the other axis, or drives from behind.
    for way in range(NUM_DIRECTIONS):
        own, turning = old + way * _WAVE, old + (way & 2 ^ 2) * _WAVE
        behind = own + (way == 0) - (way == 1)
        edges = u((upright if way < 2 else sideways) + (way == 0))
        to_left, to_right = u(way == 2), u(way == 3)
        for row in range(board.rows):
            stays = waves[u(own + row)] | waves[u(turning + row)] | waves[u(turning + _WAVE + row)]
            drives = (waves[u(behind + row)] >> right << left << to_right) & ~planes[edges + u(row)]
            wave = (stays >> right << left | drives >> to_left) & ~planes[u(held + row)]
            waves[u(new + way * _WAVE + row)] = wave = wave & free[u(ground + row)]
            reached |= wave
    return reached > 0


@hot
def _walk_back(board: Board, guide: Any, path: Any, since: int, arrival: int, seed: Any) -> None:
    """From the end of `path`, by random steps within the waves."""
    pose = whole(path[arrival])
    for time in range(arrival - 1, since - 1, -1):
        strip, top = _window(board, whole(guide[unsigned(time)]))
        added, actions = _ADDED[layer_of(pose) + (board.layers > 1)], 0
        bit = col_of(pose) - strip * _STRIDE
        if board.layers == 1 and (board.strips == 1 or 0 < bit < 2 * _STRIDE - 1):
            actions = _steps_into(board, time, strip, top, pose)
        else:
            for action in range(NUM_ACTIONS - (board.layers > 1)):
                source = pose - added[action]
                if _holds(board, time, strip, top, source):
                    actions |= (not is_crossed(board, time + 1, source, pose)) << action
        pose -= added[_ONE_OF[actions, below(seed, whole(_ONE_OF.shape[1]))]]
        path[unsigned(time)] = pose


@tiny
def _steps_into(board: Board, time: int, strip: int, top: int, pose: int) -> Any:
    """A bit for each step that leads from the wave of `time` to `pose`, found with no branch."""
    waves, planes, row, u = board.waves, board.planes, row_of(pose), unsigned
    own, held = time * _WAVE + _MARGIN + row - top, _word(board, time + 1, strip, row)
    level, edges = waves[u(own)], planes[u(held + _SIDEWAYS * board.height)]
    up = waves[u(own + 1)] & ~planes[u(held + _UPRIGHT * board.height + 1)]
    down = waves[u(own - 1)] & ~planes[u(held + _UPRIGHT * board.height)]
    entered, actions = (level, up, down, (level & ~edges) >> _ONE, level << _ONE & ~edges), 0
    for action in range(NUM_ACTIONS):
        actions |= whole(entered[action] >> u(col_of(pose) - strip * _STRIDE) & _ONE) << action
    return actions
