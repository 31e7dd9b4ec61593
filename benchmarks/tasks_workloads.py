"""Foraging and Tag under random actions, and Foraging's peers, each in its own environment."""

from typing import Any

import numpy as np

from benchmarks.peers import _scan
from benchmarks.worker import Trial

FORAGING_ACTIONS = 6


def episodes(task: str, worlds: int, count: int = 1, **options: Any) -> Trial:
    """`count` time limits' worth of steps with auto-reset, the worlds' endings staggered."""
    import jax

    import jaxsim
    from benchmarks.compiled import compiled_trial

    env, params = jaxsim.make(task, **options)
    batch, limit = jaxsim.Batch(env, worlds), int(params.max_steps)

    def carried(state: Any, ts: Any) -> Any:
        # The whole time step is carried and returned, so XLA can delete no part of it.
        return state, [getattr(ts, name) for name in jaxsim.TimeStep.__dataclass_fields__]

    def play(first: Any, keys: Any, actions: Any, params: Any) -> Any:
        def step(last: Any, inputs: Any) -> Any:
            return carried(*batch.step(inputs[0], last[0], inputs[1], params)), None

        return jax.lax.scan(step, first, (keys, actions))[0]

    keys = jax.random.split(jax.random.key(0), count * limit)
    state, ts = batch.reset(jax.random.key(1), params)
    state = state.replace(time=np.arange(worlds, dtype=np.int32) * limit // worlds)
    actions = _actions(len(env.moves), len(keys), worlds, env.num_agents)
    return compiled_trial(
        play, jax.device_put((carried(state, ts), keys, actions, params)), actions.size
    )


def lbforaging(size: int, num_agents: int, num_food: int, max_steps: int, steps: int) -> Trial:
    """The bare environment, without Gymnasium's wrappers, reset whenever it ends."""
    import gymnasium

    id = f"lbforaging:Foraging-{size}x{size}-{num_agents}p-{num_food}f-v3"
    env = gymnasium.make(id).unwrapped
    assert env._max_episode_steps == max_steps
    env.reset(seed=0)
    actions = _actions(FORAGING_ACTIONS, steps, num_agents).tolist()

    def run() -> None:
        for joint in actions:
            if env.step(joint)[2]:
                env.reset()

    return Trial(run, steps * num_agents)


def jumanji(size: int, num_agents: int, num_food: int, max_steps: int, worlds: int) -> Trial:
    from jumanji.environments import LevelBasedForaging
    from jumanji.environments.routing.lbf.generator import RandomGenerator
    from jumanji.wrappers import AutoResetWrapper

    generator = RandomGenerator(size, num_agents, num_food, fov=size)
    env = AutoResetWrapper(LevelBasedForaging(generator, time_limit=max_steps))
    actions = _actions(FORAGING_ACTIONS, 2 * max_steps, worlds, num_agents)
    return _scan(env.reset, lambda key, last, joint: env.step(last[0], joint), actions)


def _actions(count: int, *shape: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, count, shape, np.int32)
