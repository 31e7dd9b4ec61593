"""Independent runners on a square of integer points, and the landmarks that they hit."""

import functools
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsim.bits.hashing import find_by_hashing
from jaxsim.grid.moves import same_cell
from jaxsim.inputs.values import as_integers, as_scalar, is_traced, require_integers
from jaxsim.xla.fences import stored

_LIMIT = 2**29
_FEW_LANDMARKS = 8
_NAMED = '{"low": (0, 0), "high": (5, 9)}'


def landmark_step(
    actions: Any, positions: Any, boundary: Any, landmarks: Any, *, boundary_reward: Any = -0.5
) -> tuple[Array, Array, Array]:
    """Move independent runners among landmarks. All coordinates are integers within ±2^29.

    Args:
        actions: Each runner's displacement, [..., 2].
        positions: The runners' points, [..., 2].
        boundary: `(low, high)`, inclusive. For a rectangle, name its corners, as in
            `{"low": (0, 0), "high": (5, 9)}`.
        landmarks: Their points, [L, 2].
        boundary_reward: The reward for crossing any side.

    Returns:
        The positions [..., 2] clipped to the boundary, the rewards [...], and the lowest index
        [...] of a landmark on each new position, or -1.

    Raises:
        ValueError: An argument has another shape, or is not made of integers in range.
    """
    result: tuple[Array, Array, Array] = _step(
        _points("actions", actions),
        _points("positions", positions),
        _boundary(boundary),
        _points("landmarks", landmarks),
        _constant_reward(boundary_reward)
        if type(boundary_reward) is float
        else _reward(boundary_reward),
    )
    return result


def _points(name: str, value: Any) -> Any:
    # Device arrays are checked once per shape, in `_step`: reading their values would stall.
    return value if isinstance(value, Array) else as_integers(name, value, _LIMIT)


def _boundary(boundary: Any) -> Any:
    if isinstance(boundary, Array) and (boundary.shape != (2, 2) or is_traced(boundary)):
        return boundary
    try:
        if isinstance(boundary, Mapping):
            return _corners(**boundary)
        low, high = np.asarray(boundary) if isinstance(boundary, Array) else boundary
    except (TypeError, ValueError) as error:
        if isinstance(boundary, Mapping) and isinstance(error, ValueError):
            raise
        raise ValueError(
            f"boundary must be (low, high), or {_NAMED}; got {boundary!r:.60}"
        ) from None
    if not isinstance(low, int) and np.shape(low) == np.shape(high) == (2,):
        _require_one_reading(low, high)
    plain = type(low) is int and type(high) is int
    return _constant_corners(low, high) if plain else _corners(low, high)


def _require_one_reading(first: Any, second: Any) -> None:
    if is_traced(first, second) or first[1] == second[0]:
        return
    if first[0] < first[1] and second[0] < second[1]:
        cause = "this boundary could be two corners, or a range for each axis"
        raise ValueError(f"{cause}. Name its corners, as in {_NAMED}")


def _corners(low: Any, high: Any) -> Array:
    """int32 [2, 2]: the lowest and the highest point."""
    sides = [as_integers("boundary", side, _LIMIT) for side in (low, high)]
    if any(side.shape not in ((), (2,)) for side in sides):
        raise ValueError("each side of boundary must be a number or one number per axis")
    if is_traced(sides):
        return jnp.stack([jnp.broadcast_to(side, 2) for side in sides])
    if (sides[0] > sides[1]).any():
        raise ValueError(f"boundary's low {sides[0]} is above its high {sides[1]}")
    with jax.ensure_compile_time_eval():
        return jnp.asarray(np.stack([np.broadcast_to(side, 2) for side in sides]))


def _reward(value: Any) -> Array:
    with jax.ensure_compile_time_eval():
        return jnp.asarray(as_scalar("boundary_reward", value, np.float32))


# Sending a Python number to the device takes longer than a small step does.
_constant_corners = functools.lru_cache(_corners)
_constant_reward = functools.lru_cache(_reward)


@jax.jit
def _step(
    actions: Array, positions: Array, boundary: Array, landmarks: Array, boundary_reward: Array
) -> tuple[Array, Array, Array]:
    landmarks = landmarks if landmarks.size else jnp.zeros((0, 2), jnp.int32)
    _require_arrays(actions, positions, boundary, landmarks)
    low, high = jnp.broadcast_to(boundary.astype(jnp.int32).reshape(2, -1), (2, 2))
    wanted = positions.astype(jnp.int32) + actions.astype(jnp.int32)
    # Clipped as one flat run: a kernel over an axis of length 2 does not vectorize.
    is_col = jnp.arange(wanted.size, dtype=jnp.int32) & 1 == 1
    sides = (jnp.where(is_col, corner[1], corner[0]) for corner in (low, high))
    clipped = stored(jnp.clip(wanted.ravel(), *sides).reshape(wanted.shape))
    crossed = ~same_cell(clipped, wanted)
    find = _find_by_comparing if len(landmarks) <= _FEW_LANDMARKS else find_by_hashing
    hit = find(clipped, landmarks.astype(jnp.int32))
    return clipped, jnp.where(crossed, boundary_reward, 0), hit


def _require_arrays(actions: Array, positions: Array, boundary: Array, landmarks: Array) -> None:
    named = {"actions": actions, "positions": positions, "landmarks": landmarks}
    for name, array in (named | {"boundary": boundary}).items():
        require_integers(name, array)
    if positions.shape[-1:] != (2,) or actions.shape != positions.shape:
        raise ValueError(
            "actions and positions must have one shape [..., 2], "
            f"got {actions.shape} and {positions.shape}"
        )
    if landmarks.shape[1:] != (2,):
        raise ValueError(f"landmarks must have shape [L, 2], got {landmarks.shape}")
    if boundary.shape not in ((2,), (2, 2)):
        raise ValueError(f"boundary must be (low, high), got shape {boundary.shape}")


def _find_by_comparing(points: Array, landmarks: Array) -> Array:
    """int32 [...]: the lowest index in `landmarks` [L, 2] of each of `points` [..., 2], or -1."""
    hit = jnp.full(points.shape[:-1], -1, jnp.int32)
    for index in reversed(range(len(landmarks))):
        hit = jnp.where(same_cell(points, landmarks[index]), index, hit)
    return hit
