"""Whether a task does what its briefing says."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.briefing import Briefing
from jaxsim.grid import MOVES, Drive
from jaxsim.runtime.devices import threads


def fault_in(briefing: Briefing, state: Any, steps: np.ndarray) -> str | None:
    """`steps` [A, N, 2] are those that each action would really make in `state`. All is NumPy."""
    count, here = len(state.positions), state.present
    for name, kinds, wanted, shape in (
        ("goals", "i", "integers", (count, 2)),
        ("idle", "b", "bools", (count,)),
        ("headings", "i", "integers", (count,)),
    ):
        array = getattr(briefing, name)
        if array is not None and (array.dtype.kind not in kinds or array.shape != shape):
            return f"{name} must be {wanted} {list(shape)}, not {array.dtype}{list(array.shape)}"
    if briefing.goals is not None:
        goals = briefing.goals[here if briefing.idle is None else here & ~briefing.idle]
        if not ((goals >= 0) & (goals < np.array(state.walls.shape))).all():
            return "a goal lies off the map"
    if briefing.headings is not None:
        headings = np.asarray(briefing.headings[here])
        if not np.isin(headings, (1, 2, 3, 4)).all():
            return "a heading is not from 1 to 4"
        is_forward = np.arange(len(steps))[:, None, None] == Drive.FORWARD
        if len(steps) < len(Drive) or (steps[:, here] != is_forward * MOVES[headings]).any():
            return "it gives headings, but the actions do not make the steps of grid.Drive"
    elif briefing.moves is not None:
        told = np.array(briefing.moves)[: len(steps), None]
        if (steps[: len(told), here] != told).any():
            return "its moves are not the steps that the actions make"
    return None


def driving_headings(env: Any, state: Any) -> Any:
    """`state.headings`, if trying every action with every heading gives the steps of `Drive`."""
    headings = getattr(state, "headings", None)
    if getattr(headings, "shape", None) != (env.num_agents,) or env.num_actions < len(Drive):
        return None
    if env.moves_of.__module__.startswith("jaxsim."):
        return headings
    leaves, tree = jax.tree.flatten(state)
    types = tuple(jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves)
    with threads(1) as pool:  # a thread of its own is outside the trace that has asked
        return headings if pool.submit(_drives, env, tree, types).result() else None


@functools.lru_cache
def _drives(env: Any, tree: Any, types: tuple[Any, ...]) -> bool:
    """The rest of the state is all zeros, or else all ones."""

    def fits(rest: Any, heading: Any, action: Any) -> Any:
        def filled(like: Any) -> Any:
            is_key = jnp.issubdtype(like.dtype, jax.dtypes.prng_key)
            return jnp.zeros_like(like) if is_key else jnp.full_like(like, rest)

        state = tree.unflatten(map(filled, types))
        state = state.replace(headings=jnp.full_like(state.headings, heading))
        steps = jnp.asarray(env.moves)[env.moves_of(state, jnp.full(env.num_agents, action))]
        return (steps == (action == Drive.FORWARD) * jnp.asarray(MOVES)[heading]).all()

    cases = np.indices((2, 4, env.num_actions), np.int32).reshape(3, -1)
    cases[1] += 1  # headings count from 1
    return bool(np.asarray(jax.jit(jax.vmap(fits))(*cases)).reshape(2, -1).all(axis=1).any())
