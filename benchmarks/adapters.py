"""The "small" workload through the adapters: one episode's length, with staggered endings."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.vector import AutoresetMode
from jax import Array, lax

import jaxsim
from benchmarks.compiled import compiled_trial
from benchmarks.worker import Trial
from benchmarks.workloads import staggered
from jaxsim.adapters import to_gymnasium_vector, to_gymnax, to_jaxmarl

EPISODE = 256


def vector(worlds: int, mode: str) -> Trial:
    envs = to_gymnasium_vector(*_small(), worlds, autoreset_mode=AutoresetMode[mode])
    envs.reset(seed=0)
    live = envs._runner.require_running()
    envs._runner._live = live._replace(
        worlds=live.worlds.replace(state=staggered(live.worlds.state, EPISODE))
    )
    actions = _actions(worlds)

    def play() -> None:
        for joint in actions:
            envs.step(joint)

    return Trial(play, actions.size)


def gymnax(worlds: int) -> Trial:
    adapter = to_gymnax(*_small())
    return _vmapped(adapter.reset, adapter.step, worlds)


def jaxmarl(worlds: int) -> Trial:
    adapter = to_jaxmarl(*_small())

    def step(key: Array, world: Any, joint: Array) -> Any:
        return adapter.step(key, world, dict(zip(adapter.agents, joint, strict=True)))

    return _vmapped(adapter.reset, step, worlds)


def _small() -> tuple[jaxsim.Env[Any, Any], Any]:
    return jaxsim.make("Pathfinding-v0", max_steps=EPISODE)


def _actions(worlds: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 5, (EPISODE, worlds, 64), np.int32)


def _vmapped(reset: Callable[[Array], Any], step: Callable[..., Any], worlds: int) -> Trial:
    def step_all(last: Any, inputs: tuple[Array, Array]) -> tuple[Any, None]:
        keys = jax.random.split(inputs[0], worlds)
        obs, states, *rest, _ = jax.vmap(step)(keys, last[0], inputs[1])
        return (states, obs, rest), None

    def play(states: Any, keys: Array, actions: Array) -> Any:
        # The outputs are carried and returned, so every step has to compute them.
        shapes = jax.eval_shape(step_all, (states,), (keys[0], actions[0]))[0][1:]
        first = states, *jax.tree.map(jnp.zeros_like, shapes)
        return lax.scan(step_all, first, (keys, actions))[0]

    _, states = jax.vmap(reset)(jax.random.split(jax.random.key(0), worlds))
    keys, actions = jax.random.split(jax.random.key(1), EPISODE), jnp.asarray(_actions(worlds))
    states = states.replace(state=staggered(states.state, EPISODE))
    return compiled_trial(play, (states, keys, actions), actions.size)
