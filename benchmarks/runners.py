"""`landmark_step`, and the same rule written in other ways. Work is counted in runner-steps."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

import jaxsim
from benchmarks.worker import Trial


def _numpy_plain(actions: Any, positions: Any, boundary: Any, landmarks: Any) -> Any:
    wanted = positions + actions
    clipped = np.clip(wanted, *boundary)
    on = (clipped[:, None] == landmarks).all(axis=2)
    reward = np.where((clipped != wanted).any(axis=1), np.float32(-0.5), np.float32(0))
    return clipped, reward, np.where(on.any(axis=1), on.argmax(axis=1), -1)


def _numpy_searchsorted(actions: Any, positions: Any, boundary: Any, landmarks: Any) -> Any:
    wanted = positions + actions
    clipped = np.clip(wanted, *boundary)
    crossed = (clipped[:, 0] != wanted[:, 0]) | (clipped[:, 1] != wanted[:, 1])
    cells, marks = (
        points[:, 0] * (boundary[1] + 1) + points[:, 1] for points in (clipped, landmarks)
    )
    marks, lowest = np.unique(marks, return_index=True)
    found = np.minimum(np.searchsorted(marks, cells), len(marks) - 1)
    return clipped, crossed * np.float32(-0.5), np.where(marks[found] == cells, lowest[found], -1)


def _conds_compiled_anew(actions: Any, positions: Any, boundary: Any, landmarks: Any) -> Any:
    """The mistake: a branch for each check, and a new function for `jit` at every step."""

    def one(action: Any, position: Any) -> Any:
        wanted = position + action
        position, reward, hit = wanted, 0.0, -1
        for axis in (0, 1):
            for side, beyond in zip(boundary, (jnp.less, jnp.greater), strict=True):
                position, reward = lax.cond(
                    beyond(wanted[axis], side),
                    lambda p, r, axis=axis, side=side: (p.at[axis].set(side), -0.5),
                    lambda p, r: (p, r),
                    position,
                    reward,
                )
        for index in reversed(range(len(landmarks))):
            on = (position == landmarks[index]).all()
            hit = lax.cond(on, lambda _, index=index: index, lambda hit: hit, hit)
        return position, reward, hit

    return jax.jit(jax.vmap(one))(actions, positions)


_WAYS: dict[str, Callable[..., Any]] = {
    "jaxsim": jaxsim.landmark_step,
    "conds": _conds_compiled_anew,
    "numpy": _numpy_plain,
    "searchsorted": _numpy_searchsorted,
}


def stepped(way: str, runners: int, landmarks: int, side: int, calls: int) -> Trial:
    rng = np.random.default_rng(0)
    actions = rng.integers(-1, 2, (runners, 2), np.int32)
    positions, marks = (rng.integers(0, side, (n, 2), np.int32) for n in (runners, landmarks))
    expected = _numpy_searchsorted(actions, positions, (0, side - 1), marks)
    on_device = way in ("jaxsim", "conds")
    if on_device:
        actions, positions, marks = jax.device_put((actions, positions, marks))
    step, args = _WAYS[way], (actions, positions, (0, side - 1), marks)
    np.testing.assert_equal(tuple(map(np.asarray, step(*args))), expected)

    def run() -> None:
        for _ in range(calls):
            hit = step(*args)[2]
            if on_device:
                hit.block_until_ready()

    return Trial(run, runners * calls)
