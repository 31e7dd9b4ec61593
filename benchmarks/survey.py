"""Every task and policy through each interface, to find the cases that are far slower than others.

It is one short trial of each, in this process. Only a gap of several times means anything.
"""

import functools
import json
import math
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

import jaxsim
from benchmarks.race import ROOT, Report
from benchmarks.workloads import HARVEST
from jaxsim import adapters
from jaxsim.policies import Lookahead, Pibt, Random, Shielded

STEPS = 32
# The side of the map, its agents, and the worlds of "many".
CROWDS = {"sparse": (128, 16, 16), "packed": (24, 256, 8)}
TASKS = "Pathfinding", "Fleet", "Delivery", "Landmarks", "Tag", "Foraging", "RobotWarehouse"
PLANNERS = {
    "Pathfinding": {
        "greedy": "greedy",
        "pibt": "pibt",
        "lanes": Pibt("lanes"),
        "shield": Shielded(Random()),
        "lookahead": Lookahead(rounds=1),
        "host": jaxsim.host_policy(lambda obs: obs[:, 2].reshape(len(obs), -1).argmax(axis=1) % 5),
    },
    "Fleet": {"pibt": "pibt"},
    "Delivery": {"pibt": "pibt"},
}
# From a task, its params and a number of worlds, to what plays `STEPS` steps in each.
Interface = Callable[[Any, Any, int], Callable[[], Any]]


def _task(name: str, crowd: str) -> tuple[Any, Any]:
    side, agents, _ = CROWDS[crowd]
    if name == "Harvest":
        return jaxsim.make(HARVEST, num_agents=agents * 3 // 4 if crowd == "packed" else 2)
    if name == "RobotWarehouse":
        blocks = "12x37" if crowd == "sparse" else "2x7"
        return jaxsim.make(f"rware-1s-{blocks}-8h-{agents}ag-16req-indiv-v2")
    own: dict[str, Any] = {"observation": "window", "num_food": 8} if name == "Foraging" else {}
    own |= {"density": 0.1} if name != "Foraging" else {}
    return jaxsim.make(f"{name}-v0", size=side, num_agents=agents, **own)


def _rollout(policy: Any, env: Any, params: Any, worlds: int) -> Callable[[], Any]:
    batch = jaxsim.Batch(env, worlds)
    return lambda: jaxsim.rollout(jax.random.key(0), batch, policy, params, STEPS)


def _evaluate(policy: Any, env: Any, params: Any, worlds: int) -> Callable[[], Any]:
    task = env, params.replace(max_steps=STEPS)
    return lambda: jaxsim.evaluate(task, {"it": policy}, episodes=worlds, progress=False)


def _stepping(step: Callable[[Any], Any], env: Any, *rows: int) -> Callable[[], Any]:
    actions = np.random.default_rng(0).integers(
        env.num_actions, size=(STEPS, *rows, env.num_agents)
    )
    return lambda: [step(joint) for joint in actions][-1]


def _batch(env: Any, params: Any, worlds: int) -> Callable[[], Any]:
    batch, key = jaxsim.Batch(env, worlds), jax.random.key(0)
    last = [batch.reset(key, params)]

    def step(actions: Any) -> Any:
        last[0] = batch.step(key, last[0][0], actions, params)
        return last[0][1].reward

    return _stepping(step, env, worlds)


def _vector_env(env: Any, params: Any, worlds: int) -> Callable[[], Any]:
    envs = adapters.to_gymnasium_vector(env, params, worlds)
    envs.reset(seed=0)
    return _stepping(lambda actions: envs.step(actions)[1], env, worlds)


def _pettingzoo(env: Any, params: Any, worlds: int) -> Callable[[], Any]:
    parallel = adapters.to_pettingzoo(env, params)

    def step(actions: Any) -> None:
        parallel.agents or parallel.reset(seed=0)
        parallel.step(dict(zip(parallel.agents, actions, strict=False)))

    return _stepping(step, env)


def _cases() -> Iterator[tuple[str, str, Interface, str, str]]:
    """A task, an interface's name and itself, a crowd, and "one" world or "many".

    Compiling takes most of the time, so two interfaces of a kind share the four pairs of those.
    """
    for task in (*TASKS, "Harvest"):
        yield task, "Batch.step", _batch, "sparse", "many"
        yield task, "Batch.step", _batch, "packed", "one"
        yield task, "vector env", _vector_env, "packed", "many"
        yield task, "PettingZoo", _pettingzoo, "sparse", "one"
        for name, policy in ({"random": "random"} | PLANNERS.get(task, {})).items():
            for crowd, rolled, evaluated in ("sparse", "one", "many"), ("packed", "many", "one"):
                yield task, f"rollout of {name}", functools.partial(_rollout, policy), crowd, rolled
                evaluate = functools.partial(_evaluate, policy)
                yield task, f"evaluate of {name}", evaluate, crowd, evaluated


def _seconds(call: Callable[[], Any]) -> float:
    started = time.perf_counter()
    jax.block_until_ready(call())
    return time.perf_counter() - started


def _command(task: str, policy: str) -> dict[str, Any]:
    flags = "--env", f"{task}-v0", "--policy", policy, "--steps", str(STEPS), "--worlds", "1"
    command = sys.executable, "-m", "jaxsim", "run", *flags, "--json"
    cold = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=cold))


def survey() -> Report:
    """`JAXSIM_SURVEY` keeps only the cases whose names match it."""
    figures, wanted = {}, os.environ.get("JAXSIM_SURVEY", "")

    def note(name: str, first: float, nanoseconds: float) -> None:
        figures.update({f"{name}: first call, s": first, f"{name}: ns": nanoseconds})
        print(f"  {name:56}{first:6.1f} s, then{nanoseconds:12,.0f} ns an agent-step", flush=True)

    for task, interface, prepare, crowd, size in _cases():
        if not re.search(wanted, name := f"{task}, {crowd}, {size}, {interface}"):
            continue
        worlds, started = 1 if size == "one" else CROWDS[crowd][2], time.perf_counter()
        env, params = _task(task, crowd)
        _seconds(play := prepare(env, params, worlds))
        first, work = time.perf_counter() - started, STEPS * worlds * env.num_agents
        note(name, first, 1e9 * min(_seconds(play), _seconds(play)) / work)
    for task in TASKS:
        policy = "pibt" if task in PLANNERS else "random"
        if re.search(wanted, name := f"{task}, jaxsim run of {policy}"):
            started, report = time.perf_counter(), _command(task, policy)
            rate = report["agent_steps_per_second"]
            note(name, time.perf_counter() - started, 1e9 / rate if rate else math.inf)
    return {}, figures
