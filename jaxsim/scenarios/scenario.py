"""How one episode starts."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from jaxsim.inputs.limits import MAX_AGENTS, as_size
from jaxsim.inputs.values import (
    HostArray,
    OptionError,
    as_array,
    as_count,
    as_integers,
    is_traced,
    require_choice,
)

LANDMARK_KINDS = ("marker", "solid", "terminal")
"""The names of a scenario's kinds of landmark, in the order of their numbers."""
SOLID = LANDMARK_KINDS.index("solid")
UNUSED = -1


class Scenario(struct.PyTreeNode):
    """How an episode starts: a map with its agents and landmarks. Make one with `create`.

    In a stack, every array has one more leading axis.

    Attributes:
        walls: bool [H, W]. Padding is wall.
        size: The height and width without padding, int32 [2].
        starts: int32 [N, 2].
        used: bool [N], false for padding.
        goals: Each agent's first goal, int32 [N, 2], or None.
        goal_lists: All agents' lists of goals, concatenated, int32 [G, 2].
        goal_offsets: int32 [N + 1]. Agent i's list runs from entry i to entry i + 1.
        landmarks: int32 [L, 2].
        landmark_rewards: float32 [L].
        landmark_kinds: int32 [L]: 0 marker, 1 solid, 2 terminal, and -1 for padding.
        extras: A task's own arrays, by name.
    """

    walls: Array
    size: Array
    starts: Array
    used: Array
    goals: Array | None
    goal_lists: Array
    goal_offsets: Array
    landmarks: Array
    landmark_rewards: Array
    landmark_kinds: Array
    extras: dict[str, Array]

    @classmethod
    def create(
        cls,
        *,
        starts: Any,
        walls: Any = None,
        size: Any = None,
        goals: Any = None,
        landmarks: Any = (),
        landmark_rewards: Any = 1.0,
        landmark_kinds: Any = "marker",
        extras: Mapping[str, Any] | None = None,
    ) -> "Scenario":
        """Build and check a scenario from lists or arrays. Traced values are taken on trust.

        Args:
            starts: The agents' cells, [N, 2].
            walls: The map, as zeros and ones [H, W] or as rows of "." and "#".
            size: In place of `walls`, the side or the `(height, width)` of an empty map.
            goals: One cell for each agent, or one list of cells for each, of any lengths.
            landmarks: Their cells, [L, 2].
            landmark_rewards: One number for all, or one for each.
            landmark_kinds: "marker", "solid" or "terminal", once for all or once for each.
            extras: A task's own arrays, by name.

        Returns:
            One scenario.

        Raises:
            ValueError: The shapes disagree, or a cell is off the map or on a wall.
        """
        walls = _walls_or_empty(walls, size)
        starts = _cells("starts", starts)
        as_count("the number of starts", len(starts), 1, MAX_AGENTS)
        _require_free("start", starts, walls)
        goals, goal_lists, goal_offsets = _goals(goals, len(starts), walls)
        landmarks = as_free_cells("landmark", landmarks, walls)
        rewards = _rewards(landmark_rewards, len(landmarks))
        kinds = _per_landmark("landmark_kinds", _kind_codes(landmark_kinds), len(landmarks))
        _require_off_solids(starts, landmarks, kinds)
        scenario = cls(
            walls=walls,
            size=np.array(walls.shape, np.int32),  # type: ignore[arg-type]
            starts=starts,
            used=np.ones(len(starts), bool),  # type: ignore[arg-type]
            goals=goals,
            goal_lists=goal_lists,
            goal_offsets=goal_offsets,
            landmarks=landmarks,
            landmark_rewards=rewards,
            landmark_kinds=kinds,
            extras={name: as_array(name, value) for name, value in (extras or {}).items()},
        )
        return on_device(scenario)

    def extra(self, name: str, length: int) -> Array:
        """Read an extra that has a number for each agent or landmark.

        Args:
            name: Its key in `extras`.
            length: The number of slots.

        Returns:
            [length], padded with zeros. For a stack, [S, length].

        Raises:
            ValueError: The extra is missing, is too long, or is not a list of numbers.
        """
        if name not in self.extras:
            raise OptionError(f"the task needs scenarios with extras[{name!r}]", "scenarios")
        values, stacked = self.extras[name], self.walls.ndim - 2
        if values.ndim != stacked + 1 or values.shape[-1] > length:
            message = f"extras[{name!r}] must be a list of at most {length} numbers"
            raise OptionError(f"{message}, got shape {values.shape[stacked:]}", "scenarios")
        return grow(values, (length,))  # type: ignore[no-any-return]

    def __getitem__(self, index: Any) -> "Scenario":
        """One scenario, or a smaller stack, from a stack."""
        if self.walls.ndim == 2:
            raise TypeError("only a stack of scenarios can be indexed")
        if isinstance(index, int | np.integer) and not -len(self.walls) <= index < len(self.walls):
            raise IndexError(f"no scenario {index} in a stack of {len(self.walls)}")
        picked: Scenario = jax.tree.map(lambda leaf: leaf[index], self)
        return picked


def grow(array: Any, shape: tuple[int, ...], **fill: Any) -> Any:
    """Pad the last axes of `array` to `shape`, on the host where it can, to compile nothing."""
    widths = [(0, 0)] * (array.ndim - len(shape))
    widths += [(0, new - old) for new, old in zip(shape, array.shape[len(widths) :], strict=True)]
    return (jnp if is_traced(array) else np).pad(array, widths or 0, **fill)


def on_device(scenario: Scenario) -> Scenario:
    # A copy, since on a CPU the device array could otherwise share the caller's memory.
    copied: Scenario = jax.tree.map(
        lambda leaf: jax.device_put(leaf.copy()) if isinstance(leaf, np.ndarray) else leaf, scenario
    )
    return copied


def as_walls(value: Any) -> HostArray:
    """bool [H, W], from any array of zeros and ones, or from rows of "." and "#"."""
    rows = value.split() if isinstance(value, str) else value
    typed = isinstance(rows, list | tuple) and rows and all(isinstance(row, str) for row in rows)
    walls = _typed_walls(rows) if typed else as_array("walls", value)
    if walls.ndim != 2:
        raise OptionError(f"walls must have shape [H, W], got {walls.shape}", "walls")
    as_size(walls.shape, "a side of walls")
    solid = walls.astype(bool)
    if not is_traced(walls) and (solid != walls).any():
        row, col = np.argwhere(solid != walls)[0]
        raise OptionError(f"walls must be 0 or 1, got {walls[row, col]} at ({row}, {col})", "walls")
    return solid


def _typed_walls(rows: Sequence[str]) -> HostArray:
    for number, row in enumerate(rows):
        if strangers := set(row) - {".", "#"}:
            cause = f'has {min(strangers)!r}, but a map is typed with "." and "#" alone'
            raise OptionError(f"row {number} of walls {cause}", "walls")
        if len(row) != len(rows[0]):
            cause = f"has {len(row)} cells but row 0 has {len(rows[0])}"
            raise OptionError(f"row {number} of walls {cause}", "walls")
    return np.array([list(row) for row in rows], str) == "#"


def as_free_cells(name: str, value: Any, walls: HostArray) -> HostArray:
    """int32 [N, 2], each a `name` on a free cell."""
    cells = _cells(f"{name}s", value)
    _require_free(name, cells, walls)
    return cells


def first_repeat(cells: HostArray) -> tuple[int, int] | None:
    """The indices of the first two equal rows of `cells` [N, 2]."""
    _, firsts, groups = np.unique(_codes(cells), return_index=True, return_inverse=True)
    repeats = np.flatnonzero(firsts[groups] != np.arange(len(cells)))
    return (int(firsts[groups[repeats[0]]]), int(repeats[0])) if len(repeats) else None


def require_distinct_starts(scenarios: Scenario) -> None:
    """Check one scenario, or each of a stack."""
    num_agents = scenarios.used.shape[-1]
    slots = np.flatnonzero(np.asarray(scenarios.used))
    starts = np.asarray(scenarios.starts).reshape(-1, 2)[slots]
    # Laying the maps below each other lets one search cover the stack.
    apart = starts + np.outer(slots // num_agents, (scenarios.walls.shape[-2], 0))
    if repeat := first_repeat(apart):
        (index, _), (first, second) = np.divmod(slots[list(repeat)], num_agents)
        where = f" in scenario {index}" if scenarios.used.size > num_agents else ""
        raise OptionError(
            f"agents {first} and {second}{where} both start at "
            f"{tuple(starts[repeat[0]].tolist())}; "
            'repeated starts need collisions="none"',
            "scenarios",
        )


def first_unfree(cells: HostArray, walls: HostArray) -> tuple[int, str] | None:
    """The index of the first of `cells` [N, 2] that nothing can stand on, and why."""
    height, width = walls.shape
    rows, cols = cells.T
    off_map = (rows < 0) | (rows >= height) | (cols < 0) | (cols >= width)
    bad = off_map | walls.take(rows * width + cols, mode="clip")
    if not bad.any():
        return None
    index = int(bad.argmax())
    outside = f"is off the map, which is {height} high and {width} wide"
    return index, outside if off_map[index] else "is on a wall"


def _codes(cells: HostArray) -> HostArray:
    """int64 [N]: one number for each of `cells` [N, 2], with the row in its high half."""
    return cells[:, 0].astype(np.int64) << 32 | cells[:, 1]


def _walls_or_empty(walls: Any, size: Any) -> HostArray:
    if walls is None and size is None:
        raise ValueError("a scenario needs walls, or the size of an empty map")
    walls = np.zeros(as_size(size), bool) if walls is None else as_walls(walls)
    if size is not None and as_size(size) != walls.shape:
        raise ValueError(f"size is {as_size(size)} but walls has shape {walls.shape}")
    return walls


def _cells(name: str, value: Any) -> HostArray:
    cells = as_integers(name, value)
    if cells.size and cells.shape[1:] != (2,):
        raise ValueError(f"{name} must be (row, col) pairs, [N, 2], got shape {cells.shape}")
    return cells.reshape(len(cells), 2) if cells.size else np.zeros((0, 2), np.int32)


def _require_free(name: str, cells: HostArray, walls: HostArray, offsets: Any = None) -> None:
    if is_traced(cells, walls) or not (fault := first_unfree(cells, walls)):
        return
    index, cause = fault
    which = index if offsets is None else f"of agent {np.searchsorted(offsets, index, 'right') - 1}"
    raise ValueError(f"{name} {which} at {tuple(cells[index].tolist())} {cause}")


def _goals(value: Any, num_agents: int, walls: HostArray) -> tuple[HostArray, HostArray, HostArray]:
    """The first goals, the concatenated lists and their offsets."""
    no_lists = np.zeros((0, 2), np.int32), np.zeros(num_agents + 1, np.int32)
    if value is None:
        return None, *no_lists
    if not hasattr(value, "__len__") or len(value) != num_agents:
        count = len(value) if hasattr(value, "__len__") else "no list of"
        raise ValueError(f"there are {num_agents} starts but {count} goals")
    if as_array("goals", value[0]).shape in ((), (2,)):
        return as_free_cells("goal", value, walls), *no_lists
    if isinstance(value, Array | np.ndarray):
        lengths = [value.shape[1]] * num_agents
        lists = _cells("goals", value.reshape(-1, value.shape[-1]))
    else:
        if not all(hasattr(goals, "__len__") for goals in value):
            raise ValueError("goals must be one cell for every agent, or one list for every agent")
        lengths = [len(goals) for goals in value]
        lists = _cells("goals", list(itertools.chain.from_iterable(value)))
    if 0 in lengths:
        raise ValueError(f"the goal list of agent {lengths.index(0)} is empty")
    offsets = np.cumsum([0, *lengths], dtype=np.int32)
    _require_free("a goal", lists, walls, offsets)
    return lists[offsets[:-1]], lists, offsets


def _per_landmark(name: str, array: HostArray, count: int) -> HostArray:
    if array.shape not in ((), (count,)):
        raise ValueError(f"there are {count} landmarks but {name} has shape {array.shape}")
    return (jnp if is_traced(array) else np).broadcast_to(array, (count,))


def _rewards(value: Any, count: int) -> HostArray:
    rewards = as_array("landmark_rewards", value).astype(np.float32)
    if not is_traced(rewards) and not np.isfinite(rewards).all():
        raise ValueError("landmark_rewards must be finite")
    return _per_landmark("landmark_rewards", rewards, count)


def _kind_codes(kinds: Any) -> HostArray:
    if is_traced(kinds):
        return as_integers("landmark_kinds", kinds)
    kinds = np.asarray(kinds)
    if kinds.dtype.kind in "iu" and np.isin(kinds, range(len(LANDMARK_KINDS))).all():
        return kinds.astype(np.int32)
    names, groups = np.unique(kinds.astype(str), return_inverse=True)
    for name in names.tolist():
        require_choice("landmark kind", name, LANDMARK_KINDS)
    return np.array([LANDMARK_KINDS.index(name) for name in names], np.int32)[groups]


def _require_off_solids(starts: HostArray, landmarks: HostArray, kinds: HostArray) -> None:
    if not len(landmarks) or is_traced(starts, landmarks, kinds):
        return
    inside = np.isin(_codes(starts), _codes(landmarks[kinds == SOLID]))
    if inside.any():
        index = inside.argmax()
        raise ValueError(f"start {index} at {tuple(starts[index].tolist())} is on a solid landmark")
