"""How large the recording of an episode can get, found before it is played."""

import inspect
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsim.env import Env
from jaxsim.formats.recording import ARRAYS, _frame_bytes
from jaxsim.params import Params
from jaxsim.render.frames import require_scene


def most_bytes(env: Env[Any, Any], params: Params) -> int:
    """Each array that a step can change counts once in every frame, and the others once in all."""

    def step_and_draw(state: Any, key: Array, params: Params) -> tuple[Any, dict[str, Array]]:
        require_scene(scene := env.scene(state))
        given = {name: getattr(scene, name) for name in ARRAYS}
        arrays = {name: jnp.asarray(value) for name, value in given.items() if value is not None}
        # Without its `jit`, which from JAX 0.12 on would hide what the step leaves alone.
        step = inspect.unwrap(Env._step)
        return step(env, key, state, jnp.zeros(env.num_agents, jnp.int32), params)[0], arrays

    key = jax.eval_shape(lambda: jax.random.key(0))
    state, _ = jax.eval_shape(env.reset, key, params)
    traced, (_, arrays) = jax.make_jaxpr(step_and_draw, return_shape=True)(state, key, params)
    changing = _changing_values(traced.jaxpr, len(jax.tree.leaves(state)))
    frames = int(np.asarray(params.max_steps)) + 1
    return sum(
        _frame_bytes(name, arrays[name].shape)
        * (frames if name == "positions" or id(value) in changing else 1)
        for name, value in zip(sorted(arrays), traced.jaxpr.outvars[-len(arrays) :], strict=True)
    )


def _changing_values(step: Any, num_leaves: int) -> set[int]:
    """The ids of the values in a jaxpr that depend on a leaf of the state which it replaces.

    Its first `num_leaves` inputs are the old state, and as many outputs are the new one.
    """
    leaves = zip(step.invars[:num_leaves], step.outvars[:num_leaves], strict=True)
    changing = {id(old) for old, new in leaves if new is not old}
    for equation in step.eqns:
        if changing.intersection(map(id, equation.invars)):
            changing.update(map(id, equation.outvars))
    return changing
