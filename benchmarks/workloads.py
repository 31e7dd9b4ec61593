"""jaxsim's tasks under random actions, and the work that goes with them."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

import jaxsim
from benchmarks.compiled import compiled_trial
from benchmarks.worker import Trial

TINY = {"size": 16, "num_agents": 8}
SMALL = {"size": 32, "num_agents": 64}
LARGE = {"size": 256, "num_agents": 1024}
HUGE = {"size": 2048, "num_agents": 2**20}
HARVEST = "examples.harvest:Harvest-v0"


def staggered(state: Any, max_steps: int) -> Any:
    """Spread the worlds' clocks, so that their endings do not fall on one step."""
    worlds = len(state.time)
    return state.replace(time=state.time + jnp.arange(worlds) * max_steps // worlds)


def scanned(
    worlds: int,
    task: str = "Pathfinding-v0",
    resets: bool = True,
    seeds: int = 0,
    steps: int = 0,
    sharded: bool = True,
    eager: bool = False,
    **options: Any,
) -> Trial:
    """By default one episode's worth of steps, in which each world ends once, at a time of its own.

    With `seeds`, that many batches run under `vmap`. Robots that are `eager` drive on where that
    leads toward their goals.
    """
    env, params = jaxsim.make(task, **options)
    episode = int(params.max_steps)
    steps, params = steps or episode, params if resets else params.replace(max_steps=10**9)
    devices = jax.devices() if sharded and jax.device_count() > 1 else None
    batch = jaxsim.Batch(env, worlds, autoreset="same_step" if resets else "off", devices=devices)

    def observed(ts: jaxsim.BatchTimeStep) -> dict[str, Any]:
        return {name: getattr(ts, name) for name in jaxsim.TimeStep.__dataclass_fields__}

    def start(key: Array) -> Any:
        state, ts = batch.reset(key, params)
        return staggered(state, episode), observed(ts)

    def play(key: Array, first: Any, actions: Array, params: Any) -> Any:
        # The whole time step is carried and returned, so XLA can delete no part of it.
        def step(carry: Any, inputs: tuple[Array, Array]) -> tuple[Any, None]:
            actions = _eager(carry[0], inputs[1]) if eager else inputs[1]
            state, ts = batch.step(inputs[0], carry[0], actions, params)
            return (state, observed(ts)), None

        return lax.scan(step, first, (jax.random.split(key, steps), actions))[0]

    lanes = (seeds,) if seeds else ()
    shape = *lanes, steps, worlds, env.num_agents
    actions = np.random.default_rng(0).integers(0, env.num_actions, shape, np.int8)
    key = jax.random.split(jax.random.key(0), lanes)
    if seeds:
        start, play = jax.vmap(start), jax.vmap(play, (0, 0, 0, None))
    first = start(key)
    placement = None
    if devices:
        sharding = first[0].time.sharding
        placement = jax.NamedSharding(sharding.mesh, jax.P(None, *sharding.spec))
    return compiled_trial(
        play, (key, first, jax.device_put(actions, placement), params), actions.size
    )


def _eager(state: Any, actions: Array) -> Array:
    gains = (jnp.asarray(jaxsim.grid.MOVES)[state.headings] * (state.goals - state.positions)).sum(
        -1
    )
    return jnp.where((gains > 0) & (actions > 0), jaxsim.grid.Drive.FORWARD, actions)


def three_channels(worlds: int, turned: bool = False, opaque: bool = False) -> tuple[Any, ...]:
    """A function that reads the windows of "small", with a batch's state and headings for it."""
    env, params = jaxsim.make("Pathfinding-v0", **SMALL)
    state, _ = jaxsim.Batch(env, worlds).reset(jax.random.key(0), params)

    def read(state: Any, headings: Array) -> Array:
        walls, *others = env.window_layers(state)
        layers, ways = [walls.replace(opaque=opaque), *others], headings if turned else None
        return env.window_view.read(layers, state.positions, state.present, ways)

    return jax.vmap(read), state, jax.random.randint(jax.random.key(1), state.used.shape, 1, 5)


def played(policy: Any = "pibt", worlds: int = 1, **options: Any) -> Trial:
    """One episode of each world, with the policy's set-up."""
    env, params = jaxsim.make("Pathfinding-v0", **options)
    batch, steps = jaxsim.Batch(env, worlds, autoreset="off"), int(params.max_steps)

    def play(key: Array, params: Any) -> Any:
        return jaxsim.rollout(key, batch, policy, params, steps)

    return compiled_trial(play, (jax.random.key(0), params), steps * worlds * env.num_agents)


def collected(worlds: int, steps: int, **options: Any) -> Trial:
    """A whole call of `collect` with PIBT: the reset, the policy's set-up and the steps."""
    env, params = jaxsim.make("Pathfinding-v0", **options)
    batch = jaxsim.Batch(env, worlds, devices=jax.devices() if jax.device_count() > 1 else None)

    def play(key: Array, params: Any) -> Any:
        return jaxsim.collect(key, batch, "pibt", params, steps)

    arguments = jax.random.key(0), params
    samples = int(play(*arguments).active.sum())
    return compiled_trial(play, arguments, samples)


def directions(side: int, goals: int) -> Trial:
    """On a map with 30% walls, from goals in its largest region."""
    env, params = jaxsim.make("Pathfinding-v0", size=side, num_agents=goals, observation="none")
    state, _ = env.reset(jax.random.key(0), params)
    return compiled_trial(jaxsim.grid.Directions.create, (state.walls, state.goals), goals)


def ppo_update(worlds: int) -> Trial:
    """A rollout of 16 agents on 16x16, and the learning from it."""
    from jaxsim.train.ppo import PPO, Settings

    env, params = jaxsim.make("Pathfinding-v0", size=16, num_agents=16)
    settings = Settings(worlds=worlds, minibatch_size=64 * worlds)
    ppo = PPO(env, settings, tuple(jax.devices()[:1]))
    arguments = jax.random.key(1), *ppo.start(jax.random.key(0), params), params, 1.0
    return compiled_trial(ppo.update, arguments, worlds * settings.rollout_steps * env.num_agents)


def compiling(**options: Any) -> Trial:
    """Tracing and compiling `reset` and `step`, with every cache cold."""
    env, params = jaxsim.make("Pathfinding-v0", **options)
    key, actions = jax.random.key(0), jnp.zeros(env.num_agents, jnp.int32)

    def run() -> None:
        jax.clear_caches()
        state, _ = jax.jit(env.reset).lower(key, params).compile().out_info
        jax.jit(env.step).lower(key, state, actions, params).compile()

    return Trial(run, 1)


def first_rollout(worlds: int, **options: Any) -> Trial:
    """Tracing and compiling a `pibt` rollout with auto-reset, with every cache cold."""
    env, params = jaxsim.make("Pathfinding-v0", **options)
    batch, key = jaxsim.Batch(env, worlds), jax.random.key(0)

    def run() -> None:
        jax.clear_caches()
        jax.block_until_ready(jaxsim.rollout(key, batch, "pibt", params, 16))

    return Trial(run, 1)
