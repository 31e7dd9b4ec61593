"""The plain ways that the design avoids, each beside the way that it takes."""

import itertools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

import jaxsim
from benchmarks.compiled import compiled_trial
from benchmarks.race import Contender, Report, race
from benchmarks.worker import Trial
from benchmarks.workloads import staggered


def pitfalls() -> Report:
    pairs = {
        "cond under vmap": (
            Contender("pitfalls:reset_by_cond", {"worlds": 32}),
            Contender("workloads:scanned", {"worlds": 32}),
        ),
        "nested lists": tuple(
            Contender("loading:nested_lists", {"way": w}) for w in ("jnp", "jaxsim")
        ),
        "a new shape": tuple(Contender("pitfalls:ragged", {"padded": p}) for p in (False, True)),
    }
    results, figures = {}, {}
    for name, (plain, ours) in pairs.items():
        results |= race({f"{name}, plain": plain, f"{name}, jaxsim": ours}, rounds=3)
        figures[f"{name}: times slower"] = results[f"{name}, jaxsim"].over(
            results[f"{name}, plain"]
        )
    return results, figures | _traces_of_a_scalar() | _float_threshold()


def reset_by_cond(worlds: int, steps: int = 32) -> Trial:
    env, params = jaxsim.make("Pathfinding-v0")

    def step(key: Array, last: Any, actions: Array) -> Any:
        stepped = env.step(key, last[0], actions, params)
        return lax.cond(stepped[1].done, lambda: env.reset(key, params), lambda: stepped)

    def play(first: Any, keys: Array, actions: Array) -> Any:
        def every_world(last: Any, inputs: Any) -> Any:
            return jax.vmap(step)(inputs[0], last, inputs[1]), None

        return lax.scan(every_world, first, (keys, actions))[0]

    keys = jax.random.split(jax.random.key(0), (steps, worlds))
    state, ts = jax.jit(jax.vmap(env.reset, (0, None)))(keys[0], params)
    actions = jax.random.randint(keys[0, 0], (steps, worlds, env.num_agents), 0, 5)
    return compiled_trial(
        play, ((staggered(state, int(params.max_steps)), ts), keys, actions), actions.size
    )


def ragged(padded: bool) -> Trial:
    """100 steps on a map of a size that has not been seen before."""
    sides, key, actions = itertools.count(8), jax.random.key(0), np.zeros(1, np.int32)

    def scenario(side: int) -> jaxsim.Scenario:
        return jaxsim.Scenario.create(size=side, starts=[(0, 0)], goals=[(1, 1)])

    large = jaxsim.make("Pathfinding-v0", scenarios=scenario(16))

    def run() -> None:
        new = scenario(next(sides))
        if padded:
            env, params = large[0], large[1].replace(scenarios=new)
        else:
            env, params = jaxsim.make("Pathfinding-v0", scenarios=new)
        state, ts = env.reset(key, params)
        for _ in range(100):
            state, ts = env.step(key, state, actions, params)
        ts.obs.block_until_ready()

    return Trial(run, 1)


def _traces_of_a_scalar() -> dict[str, float]:
    spellings = 2, 2.0, np.float64(2), jnp.array(2.0), jnp.array([2.0])
    _, params = jaxsim.make("Pathfinding-v0")

    def traces(values: Any) -> int:
        seen: list[Any] = []
        traced = jax.jit(lambda value: seen.append(value))
        for value in values:
            traced(value)
        return len(seen)

    return {
        "traces of five spellings, plain": traces(spellings),
        "traces of five spellings, jaxsim": traces(
            params.replace(step_reward=s) for s in spellings
        ),
    }


def _float_threshold() -> dict[str, float]:
    """Runners a whole number of steps of 0.1 from a wall, which they hit on reaching it."""

    def hits(dtype: Any) -> np.ndarray:
        positions = np.cumsum(np.full(1000, 0.1, dtype), dtype=dtype)
        return positions >= (np.arange(1, 1001) / 10).astype(dtype)

    return {
        "hits of 1,000 that float32 misses": int((~hits(np.float32)).sum()),
        "hits on which float32 and float64 differ": int(
            (hits(np.float32) != hits(np.float64)).sum()
        ),
    }
