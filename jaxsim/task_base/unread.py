"""Refusals of maps and scenarios that a task would pass over, or that have no room for it."""

import dataclasses
import functools
from collections.abc import Set
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.inputs.values import OptionError, is_traced
from jaxsim.scenarios.layouts import least_room
from jaxsim.scenarios.scenario import Scenario
from jaxsim.task_base.options import Setting

# The parts of a scenario that a task may have no use for, and their arrays.
_PARTS = {"goal lists": "goal_lists", "landmarks": "landmarks"}


def optional_parts(stack: Scenario) -> list[str]:
    """Those that the scenarios have. All may have first goals, as drawn and loaded ones do."""
    found = (np.diff(stack.goal_offsets) > 1).any(), (np.asarray(stack.landmark_kinds) >= 0).any()
    return [part for part, is_there in zip(_PARTS, found, strict=True) if is_there]


def require_all_read(env: Setting, params: Any, changed: Set[str]) -> None:
    """Tracing shows what a user's task reads. The built-in ones check their own scenarios."""
    if changed.isdisjoint({"walls", "scenarios", "density"}) or is_traced(params):
        return
    task = type(env).__name__
    if params.scenarios is not None:
        for part in () if _is_built_in(type(env)) else optional_parts(params.scenarios):
            if not _depends_on(env, params, f".scenarios.{_PARTS[part]}"):
                cause = f"{task} never reads the scenarios' {part}, so leave them out"
                raise OptionError(cause, "scenarios")
    elif params.walls is None:
        _require_room(env, params)
    elif not _is_built_in(env.draw) and not _depends_on(env, params, ".walls", "._"):  # type: ignore[attr-defined]
        raise OptionError(f"{task} draws its own maps, and never reads params.walls", "walls")


def _require_room(env: Setting, params: Any) -> None:
    """A generated map could make room only by losing walls, and so would be another map."""
    for layout in [env.layout] if isinstance(env.layout, str) else env.layout:
        room = least_room(layout, env.size, float(params.density))
        if room < env.num_placed and _uses_layout(env, params):
            others = env.num_placed - env.num_agents
            needed = f"{env.num_agents:,} agents" + f" and {others:,} other things" * bool(others)
            dense = f" at density {float(params.density):.3g}" * (layout == "random")
            cause = f'only {room:,} fit on a {env.size[0]}x{env.size[1]} "{layout}" map{dense}'
            advice = 'take a larger size, or layout="empty"'
            raise OptionError(f"cannot place {needed}: {cause}; {advice}", "num_agents")


def _uses_layout(env: Any, params: Any) -> bool:
    """A `draw` that generates maps reads the density of a "random" one."""
    scattered = dataclasses.replace(env, layout="random")
    return _depends_on(scattered, dataclasses.replace(params, _env=scattered), ".density")


def _is_built_in(code: Any) -> bool:
    return str(code.__module__).startswith("jaxsim.")


def _depends_on(env: Setting, params: Any, *prefixes: str) -> bool:
    """Whether an episode depends on an array of `params` whose path starts with one of these."""
    program = _first_step.trace(env, params).jaxpr.jaxpr
    paths = [jax.tree_util.keystr(path) for path, _ in jax.tree.leaves_with_path(params)]
    inputs = zip(paths, program.invars, strict=True)
    reached = {id(value) for path, value in inputs if path.startswith(prefixes)}
    for equation in program.eqns:
        if not reached.isdisjoint(map(id, equation.invars)):
            reached.update(map(id, equation.outvars))
    return not reached.isdisjoint(map(id, program.outvars))


@functools.partial(jax.jit, static_argnums=0)
def _first_step(env: Any, params: Any) -> Any:
    """Without the env's own `jit`s, which would hide what reads what."""
    key, task = jax.random.key(0), type(env)
    scenario = env.draw(key, params) if params.scenarios is None else params.scenarios[0]
    state, _ = task._reset_to.__wrapped__(env, key, scenario, params)
    waits = jnp.zeros(env.num_agents, jnp.int32)
    return state, task._step.__wrapped__(env, key, state, waits, params)
