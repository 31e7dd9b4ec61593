"""The programs that are counted."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

import jaxsim
from benchmarks.workloads import HARVEST, LARGE, staggered, three_channels
from jaxsim.policies.rollout import advance, begin, resolve_policy, without_finals
from jaxsim.sharding import WorldMapper
from jaxsim.train.ppo import PPO, Settings


class Job(NamedTuple):
    # Given a device: the function from (carry, key, params) to the next carry, as in a `scan`.
    step_on: Callable[[Any], Callable[[Any, Any, Any], Any]]
    carry: Any
    params: Any
    calls: int  # loops are counted as a mean over so many
    observation_bytes: int = 0


def stepping(
    worlds: int, task: str = "Pathfinding-v0", endings: bool = True, **options: Any
) -> Job:
    """A step under random actions. With `endings`, as many worlds run out of time in each step."""
    env, params = jaxsim.make(task, **options)
    batch = jaxsim.Batch(env, worlds)
    state, ts = batch.reset(jax.random.key(0), params)
    state = staggered(state, int(params.max_steps)) if endings else state
    actions = jax.random.randint(jax.random.key(1), ts.reward.shape, 0, env.num_actions, jnp.int8)

    def step(carry: Any, key: Any, inputs: Any) -> Any:
        state, ts = batch.step(key, carry[0], *inputs)
        return state, without_finals(ts)

    return Job(lambda _: step, (state, without_finals(ts)), (actions, params), 8, ts.obs.nbytes)


def viewing(worlds: int, **options: Any) -> Job:
    read, *inputs = three_channels(worlds, **options)
    first = jax.jit(read)(*inputs)
    return Job(lambda _: lambda carry, key, inputs: read(*inputs), first, inputs, 1, first.nbytes)


def pibt(worlds: int, **options: Any) -> Job:
    """The policy's choice and the step that plays it, as in `jaxsim run`."""
    env, params = jaxsim.make("Pathfinding-v0", **options)
    batch, policy = jaxsim.Batch(env, worlds, autoreset="off"), resolve_policy("pibt")
    play = jax.jit(begin, static_argnums=1)(jax.random.key(0), WorldMapper(batch), policy, params)

    def step(play: Any, key: Any, params: Any) -> Any:
        return advance(key, WorldMapper(batch), policy, params, play)[0]

    return Job(lambda _: step, play, params, int(params.max_steps), play.ts.obs.nbytes)


def directions(**options: Any) -> Job:
    env, params = jaxsim.make("Pathfinding-v0", **options)
    state, _ = env.reset(jax.random.key(0), params)

    def search(_: Any, key: Any, inputs: Any) -> Any:
        return jaxsim.grid.Directions.create(*inputs)

    inputs = state.walls, state.goals
    return Job(lambda _: search, search(None, None, inputs), inputs, 1)


def ppo_update(worlds: int, **options: Any) -> Job:
    env, params = jaxsim.make("Pathfinding-v0", **options)
    settings = Settings(worlds=worlds, minibatch_size=2**16)
    learner, playing = PPO(env, settings, tuple(jax.devices()[:1])).start(jax.random.key(0), params)
    playing = playing._replace(state=staggered(playing.state, int(params.max_steps)))

    def update_on(device: Any) -> Any:
        ppo = PPO(env, settings, (device,))
        return lambda carry, key, params: ppo.update(key, *carry, params, 1.0)[:2]

    return Job(update_on, (learner, playing), params, 1)


JOBS: dict[str, Callable[[], Job]] = {
    "small": functools.partial(stepping, 16_384),
    "small-no-endings": functools.partial(stepping, 16_384, endings=False),
    "large": functools.partial(stepping, 256, **LARGE),
    "guided": functools.partial(stepping, 1024, observation="guided"),
    "pogema": functools.partial(stepping, 16_384, observation="pogema"),
    "fleet": functools.partial(stepping, 16_384, "Fleet-v0"),
    "rware": functools.partial(stepping, 16_384, "RobotWarehouse-v0"),
    "landmarks": functools.partial(stepping, 16_384, "Landmarks-v0"),
    "foraging": functools.partial(stepping, 16_384, "Foraging-v0"),
    "tag": functools.partial(stepping, 16_384, "Tag-v0"),
    "harvest": functools.partial(stepping, 16_384, HARVEST),
    "upright": functools.partial(viewing, 16_384),
    "turned": functools.partial(viewing, 16_384, turned=True),
    "pibt": functools.partial(pibt, 1, **LARGE),
    "directions": functools.partial(directions, **LARGE),
    "ppo": functools.partial(ppo_update, 1024, size=16, num_agents=16),
}
