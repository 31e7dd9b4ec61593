"""What the adapters cost, against a scanned `Batch`, on Pathfinding's default settings.

Run `python -m benchmarks.adapters`. gymnax and JaxMARL are timed only where they are installed.
"""

import importlib.util
import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.vector import AutoresetMode
from jax import Array, lax

import jaxsim
from jaxsim.adapters import to_gymnasium_vector, to_gymnax, to_jaxmarl

Program = Callable[[], object]  # plays one episode's length in every world, and waits for it
Step = Callable[[Array, Any, Array], tuple[Any, Any]]  # key, state, actions -> state, outputs


def measure(num_worlds: int = 256, repeats: int = 5) -> dict[str, float]:
    """For each program: agent-steps a second, their ratio to the scan's, and seconds to compile."""
    env, params = jaxsim.make("Pathfinding-v0")
    shape = (int(params.max_steps), num_worlds, env.num_agents)
    actions = np.random.default_rng(0).integers(len(env.moves), size=shape, dtype=np.int32)
    builders: dict[str, Callable[[], Program]] = {
        "scan": lambda: _batch(env, params, actions),
        "vector": lambda: _vector(env, params, actions, AutoresetMode.NEXT_STEP),
        "vector_same_step": lambda: _vector(env, params, actions, AutoresetMode.SAME_STEP),
    }
    if importlib.util.find_spec("gymnax"):
        builders["gymnax"] = lambda: _gymnax(env, params, actions)
    if importlib.util.find_spec("jaxmarl"):
        builders["jaxmarl"] = lambda: _jaxmarl(env, params, actions)

    programs = {name: build() for name, build in builders.items()}
    first = {name: _seconds(program) for name, program in programs.items()}
    rounds = [{name: _seconds(run) for name, run in programs.items()} for _ in range(repeats)]
    figures = {}
    for name in programs:
        seconds = statistics.median(times[name] for times in rounds)
        figures[f"{name}_agent_steps_per_second"] = actions.size / seconds
        figures[f"{name}_compile_seconds"] = max(first[name] - seconds, 0)
        if name != "scan":
            ratios = (times["scan"] / times[name] for times in rounds)
            figures[f"{name}_share_of_scan"] = statistics.median(ratios)
    return figures


def _seconds(program: Program) -> float:
    start = time.perf_counter()
    program()
    return time.perf_counter() - start


def _staggered(state: Any, num_steps: int) -> Any:
    """Spread the worlds' clocks, so that their endings do not fall on one step."""
    count = len(state.time)
    return state.replace(time=jnp.arange(count, dtype=jnp.int32) * num_steps // count)


def _scanned(step: Step, state: Any, actions: np.ndarray) -> Program:
    def one_step(carry: tuple[Any, Any], inputs: tuple[Array, Array]) -> tuple[Any, None]:
        return step(inputs[0], carry[0], inputs[1]), None

    @jax.jit
    def play(state: Any, keys: Array, actions: Array) -> Any:
        shapes = jax.eval_shape(step, keys[0], state, actions[0])[1]
        outputs = jax.tree.map(jnp.zeros_like, shapes)
        # The outputs are carried and returned, so every step has to compute them.
        return lax.scan(one_step, (state, outputs), (keys, actions))[0]

    inputs = jax.random.split(jax.random.key(1), len(actions)), jnp.asarray(actions)
    return lambda: jax.block_until_ready(play(state, *inputs))


def _batch(env: jaxsim.Env[Any, Any], params: Any, actions: np.ndarray) -> Program:
    batch = jaxsim.Batch(env, actions.shape[1])

    def step(key: Array, state: Any, actions: Array) -> tuple[Any, Any]:
        state, ts = batch.step(key, state, actions, params)
        return state, (ts.obs, ts.reward, ts.done)

    state, _ = batch.reset(jax.random.key(0), params)
    return _scanned(step, _staggered(state, len(actions)), actions)


def _vector(
    env: jaxsim.Env[Any, Any], params: Any, actions: np.ndarray, mode: AutoresetMode
) -> Program:
    num_steps, num_worlds, _ = actions.shape
    envs = to_gymnasium_vector(env, params, num_worlds, autoreset_mode=mode)
    envs.reset(seed=0)
    live = envs._runner.require_running()
    worlds = live.worlds.replace(state=_staggered(live.worlds.state, num_steps))
    envs._runner._live = live._replace(worlds=worlds)

    def play() -> object:
        for joint in actions:
            outputs = envs.step(joint)
        return outputs

    return play


def _vmapped(
    reset: Callable[[Array], Any], step: Callable[..., Any], actions: np.ndarray
) -> Program:
    num_steps, num_worlds, _ = actions.shape

    def step_all(key: Array, worlds: Any, actions: Array) -> tuple[Any, Any]:
        obs, worlds, *rest, _ = jax.vmap(step)(jax.random.split(key, num_worlds), worlds, actions)
        return worlds, (obs, rest)

    _, worlds = jax.vmap(reset)(jax.random.split(jax.random.key(0), num_worlds))
    return _scanned(step_all, worlds.replace(state=_staggered(worlds.state, num_steps)), actions)


def _gymnax(env: jaxsim.Env[Any, Any], params: Any, actions: np.ndarray) -> Program:
    adapter = to_gymnax(env, params)
    return _vmapped(adapter.reset, adapter.step, actions)


def _jaxmarl(env: jaxsim.Env[Any, Any], params: Any, actions: np.ndarray) -> Program:
    adapter = to_jaxmarl(env, params)

    def step(key: Array, world: Any, joint: Array) -> Any:
        return adapter.step(key, world, dict(zip(adapter.agents, joint, strict=True)))

    return _vmapped(adapter.reset, step, actions)


if __name__ == "__main__":
    for label, figure in measure().items():
        print(f"{label:45}{figure:16,.2f}")
