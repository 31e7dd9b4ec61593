"""Pathfinding through the adapters, for the length of one episode and with its resets."""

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
from jaxsim.adapters import (
    to_gymnasium,
    to_gymnasium_vector,
    to_gymnax,
    to_jaxmarl,
    to_pettingzoo,
)

EPISODE = 256


def vector(worlds: int, mode: str = "NEXT_STEP", control: str = "team", **options: Any) -> Trial:
    envs = to_gymnasium_vector(
        *_task(**options), worlds, control=control, autoreset_mode=AutoresetMode[mode]
    )
    actions = _actions(*envs.action_space.shape)
    # Resets at different times stagger the endings.
    envs.reset(seed=0)
    ends = np.arange(worlds).repeat(envs.num_envs // worlds) * EPISODE // worlds
    for step, joint in enumerate(actions[: ends[-1]], 1):
        envs.step(joint)
        if (ends == step).any():
            envs.reset(options={"reset_mask": ends == step})

    def play() -> None:
        for joint in actions:
            envs.step(joint)

    return Trial(play, actions.size)


def single(inline: bool = False, **options: Any) -> Trial:
    jax.config.update("jax_cpu_enable_async_dispatch", not inline)
    env = to_gymnasium(*_task(**options))
    actions = _actions(*env.action_space.shape)

    def play() -> None:
        env.reset()
        for joint in actions:
            env.step(joint)

    return Trial(play, actions.size)


def pettingzoo(inline: bool = False, **options: Any) -> Trial:
    jax.config.update("jax_cpu_enable_async_dispatch", not inline)
    env = to_pettingzoo(*_task(**options))
    actions = _actions(len(env.possible_agents))

    def play() -> None:
        env.reset()
        for joint in actions:
            env.step(dict(zip(env.agents, joint, strict=True)))

    return Trial(play, actions.size)


def torchrl(worlds: int, state: bool = True, transformed: bool = False, **options: Any) -> Trial:
    """Stepped as TorchRL's collectors do it. Under a transform, TorchRL merges the resets in."""
    import torch
    from torchrl.envs import RewardSum

    env = jaxsim.adapters.to_torchrl(*_task(**options), worlds, global_state=state)
    env = env.append_transform(RewardSum()) if transformed else env
    actions = torch.from_numpy(_actions(*env.full_action_spec["agents"].shape)).long()
    # Resets at different times stagger the endings.
    env.set_seed(0)
    ends, now = torch.arange(worlds)[:, None] * EPISODE // worlds, env.reset()
    for step, joint in enumerate(actions[: int(ends[-1])], 1):
        _, now = env.step_and_maybe_reset(now.set(("agents", "action"), joint))
        now = env.reset(now.set("_reset", ends == step))

    def play() -> None:
        nonlocal now
        for joint in actions:
            _, now = env.step_and_maybe_reset(now.set(("agents", "action"), joint))

    return Trial(play, actions.numel())


def gymnax(worlds: int) -> Trial:
    adapter = to_gymnax(*_task())
    return _vmapped(adapter.reset, adapter.step, worlds)


def jaxmarl(worlds: int) -> Trial:
    adapter = to_jaxmarl(*_task())

    def step(key: Array, world: Any, joint: Array) -> Any:
        return adapter.step(key, world, dict(zip(adapter.agents, joint, strict=True)))

    return _vmapped(adapter.reset, step, worlds)


def _task(**options: Any) -> tuple[jaxsim.Env[Any, Any], Any]:
    return jaxsim.make("Pathfinding-v0", max_steps=EPISODE, **options)


def _actions(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 5, (EPISODE, *shape), np.int32)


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
    keys, actions = jax.random.split(jax.random.key(1), EPISODE), jnp.asarray(_actions(worlds, 64))
    states = states.replace(state=staggered(states.state, EPISODE))
    return compiled_trial(play, (states, keys, actions), actions.size)
