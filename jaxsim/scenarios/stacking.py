"""Ragged scenarios, padded to one shape and stacked."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim.bits.random import Stream, below, seed_of
from jaxsim.inputs.values import is_traced
from jaxsim.runtime.memory import require_memory
from jaxsim.scenarios.scenario import UNUSED, Scenario, grow, on_device

# A positive float32 is 8 bits of exponent above 23 of fraction, which has an unwritten leading 1.
_FRACTION_BITS = 23
_LEADING_ONE = 1 << _FRACTION_BITS
_MOST_HALVINGS = 150  # any more take a doubled mantissa below float32's normal range


class Capacity(NamedTuple):
    """The lengths of a scenario's axes, padding included."""

    height: int
    width: int
    agents: int
    listed_goals: int
    landmarks: int

    @classmethod
    def of(cls, scenario: Scenario) -> "Capacity":
        height, width = scenario.walls.shape[-2:]
        lists = scenario.starts, scenario.goal_lists, scenario.landmarks
        return cls(height, width, *(cells.shape[-2] for cells in lists))


def largest(capacities: Iterable[Capacity]) -> Capacity:
    return Capacity(*map(max, zip(*capacities, strict=True)))


def pad(scenario: Scenario, to: Capacity) -> Scenario:
    """A scenario or a stack with room for more, and the same meaning."""
    return scenario.replace(
        walls=grow(scenario.walls, (to.height, to.width), constant_values=True),
        starts=grow(scenario.starts, (to.agents, 2)),
        used=grow(scenario.used, (to.agents,)),
        goals=None if scenario.goals is None else grow(scenario.goals, (to.agents, 2)),
        goal_lists=grow(scenario.goal_lists, (to.listed_goals, 2)),
        goal_offsets=grow(scenario.goal_offsets, (to.agents + 1,), mode="edge"),
        landmarks=grow(scenario.landmarks, (to.landmarks, 2)),
        landmark_rewards=grow(scenario.landmark_rewards, (to.landmarks,)),
        landmark_kinds=grow(scenario.landmark_kinds, (to.landmarks,), constant_values=UNUSED),
    )


def pad_extras(stack: Scenario, like: Scenario) -> Scenario:
    """A stack whose extras are at least as large as those of another."""
    extras = dict(stack.extras)
    for name in extras.keys() & like.extras.keys():
        own, other = extras[name].shape[1:], like.extras[name].shape[1:]
        if len(own) == len(other):
            extras[name] = grow(extras[name], tuple(map(max, own, other)))
    return stack.replace(extras=extras)


def _optional_fields(scenario: Scenario) -> tuple[bool, set[str]]:
    return scenario.goals is None, set(scenario.extras)


def stack_scenarios(scenarios: Iterable[Scenario]) -> Scenario:
    """Pad scenarios to one shape, and give them a leading axis.

    Args:
        scenarios: Scenarios and stacks, which are joined in order. Extras are padded with zeros.

    Returns:
        A stack.

    Raises:
        ValueError: Only some have goals, their extras have different names, or they cannot fit in
            memory.
    """
    parts = [scenarios] if isinstance(scenarios, Scenario) else list(scenarios)
    if not parts:
        raise ValueError("there are no scenarios to stack")
    for index, scenario in enumerate(parts):
        if not isinstance(scenario, Scenario) or scenario.walls.ndim > 3:
            raise ValueError(f"scenario {index} is neither a Scenario nor a stack of them")
        if _optional_fields(scenario) != _optional_fields(parts[0]):
            raise ValueError(
                f"scenarios 0 and {index} cannot be stacked: only one has goals, "
                "or their extras have different names"
            )
    capacity = largest(map(Capacity.of, parts))
    count = sum(math.prod(part.walls.shape[:-2]) for part in parts)
    size = math.prod(capacity[:2]) + 8 * sum(capacity[2:])
    require_memory(f"{count:,} padded scenarios", count * size)

    def join(*leaves: Any) -> Any:
        xp = jnp if is_traced(leaves) else np
        stacks = [
            xp.asarray(leaf)[None] if part.walls.ndim == 2 else leaf
            for part, leaf in zip(parts, leaves, strict=True)
        ]
        shape = tuple(map(max, zip(*(leaf.shape[1:] for leaf in stacks), strict=True)))
        return xp.concatenate([grow(leaf, shape) for leaf in stacks])

    return on_device(jax.tree.map(join, *(pad(part, capacity) for part in parts)))


def as_stack(scenarios: Any) -> Scenario:
    """A stack, from a stack, one scenario or a list of them."""
    if not isinstance(scenarios, Scenario | list | tuple):
        raise ValueError(f"scenarios must be a Scenario or a list of them, got {scenarios!r:.60}")
    if isinstance(scenarios, Scenario) and scenarios.walls.ndim == 3:
        return scenarios
    return stack_scenarios(scenarios)  # type: ignore[arg-type]


def draw_index(key: Array, weights: Array) -> Array:
    """An index into a stack, in proportion to `weights` [S]."""
    ends = jnp.cumsum(_tickets(weights), dtype=jnp.int32)
    ticket = below(seed_of(key, Stream.SCENARIO), jnp.int32(0), ends[-1])
    return (ends <= ticket).sum(dtype=jnp.int32)


def _tickets(weights: Array) -> Array:
    """int32 [S]: `weights` times a power of two, rounded up, whose sum stays below 2^26.

    They are read from the bits of the floats, since a GPU's powers of two are not exact. A weight
    that is below float32's normal range, before or after scaling, gets none.
    """
    words = lax.bitcast_convert_type(jnp.abs(weights), jnp.int32)
    exponents = words >> _FRACTION_BITS
    mantissas = (words & (_LEADING_ONE - 1)) | _LEADING_ONE
    halvings = exponents.max() - exponents + len(weights).bit_length() - 1
    # A shift rounds down, so shifting the negative rounds up.
    tickets = -((-2 * mantissas) >> jnp.minimum(halvings, 31))
    return jnp.where((exponents > 0) & (halvings <= _MOST_HALVINGS), tickets, 0)
