"""A policy playing a problem of the League of Robot Runners."""

import functools
import time
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsim.env import Env
from jaxsim.files.reading import FilePath
from jaxsim.grid import Drive, Outcome
from jaxsim.inputs.values import OptionError, as_count, as_scalar
from jaxsim.league.ledgers import NO_TASK
from jaxsim.league.problem import LeagueProblem, read_problem
from jaxsim.league.referee import Moves
from jaxsim.league.result import LeagueResult, score
from jaxsim.policies.driver import OnProgress, drive
from jaxsim.policies.episodes import Episodes
from jaxsim.policies.rollout import Play, resolve_policy
from jaxsim.policy import Policy
from jaxsim.registry import imported_id, task_type
from jaxsim.runtime.memory import planned_bytes, require_memory
from jaxsim.trials.env_from_config import build_env
from jaxsim.trials.lineup import Lineup
from jaxsim.trials.runner import Row, Runner, Trial

_OWN_OPTIONS = "id", "assign"  # all that a problem of 2024 leaves to its player


def play_league(
    problem: FilePath,
    policy: Any,
    steps: int,
    *,
    seed: int = 0,
    shield: bool = False,
    progress: bool = True,
    **options: Any,
) -> LeagueResult:
    """Play a problem of the League of Robot Runners, as `jaxsim run` does.

    One of 2023 is played in Fleet-v0, and one of 2024 in Delivery-v0.
    An invalid joint action makes the whole team wait, as in the League. No step has a time limit.

    Args:
        problem: Its JSON file.
        policy: A `Policy`, a function `f(key, obs)`, or a name that the commands take.
        steps: The number T of steps, which a problem does not state.
        seed: The seed of the policy's random draws.
        shield: Whether to wrap the policy in `jaxsim.policies.Shielded`.
        progress: Whether to show a progress bar in a terminal or a notebook.
        **options: For a problem of 2024, Delivery-v0's `assign`, or the `id` of your subclass.

    Returns:
        The result, whose `save` writes it for PlanViz.

    Raises:
        ValueError: A file is missing or malformed, or the policy cannot play the task.
    """
    steps, seed = as_count("steps", steps, 1), int(as_scalar("seed", seed, np.uint32, 0, 2**32 - 1))
    posed, (name, player) = read_problem(problem), Lineup(policy, shield).only()

    def play(on_progress: OnProgress) -> tuple[Row, bool]:
        result, played = play_problem(posed, player, steps, seed, on_progress, options)
        return {"result": result}, played.invalid_actions

    return cast("LeagueResult", Runner(progress).run([Trial(name, play, size=steps)])[0]["result"])


def env_options(problem: LeagueProblem, steps: int) -> dict[str, Any]:
    """The keys of an `[env]` table that pose `problem`."""
    shared = {"scenarios": problem.scenario(steps), "max_steps": steps}
    rules = {"turning": True, "arrival_rate": None, "delay_probability": 0.0}  # of a subclass too
    pooled = {} if problem.pool is None else {"orders": problem.tasks, "pool": problem.pool} | rules
    return {"id": task_of(problem)} | shared | pooled


def task_of(problem: LeagueProblem) -> str:
    return "Fleet-v0" if problem.pool is None else "Delivery-v0"


def require_own_options(problem: LeagueProblem, options: dict[str, Any]) -> None:
    for name in options.keys() - (() if problem.pool is None else _OWN_OPTIONS):
        raise OptionError(f"a League problem fixes the env, so leave out {name}", name)
    task = task_of(problem)
    own = task_type(imported_id(options.get("id", task), from_here=True))
    if not issubclass(own, task_type(task)):
        raise OptionError(f"a League problem of 2024 needs {task}, or a subclass of it", "id")


def play_problem(
    problem: LeagueProblem,
    policy: Policy,
    steps: int,
    seed: int,
    on_progress: OnProgress,
    options: dict[str, Any] | None = None,
) -> tuple[LeagueResult, Episodes]:
    robots = len(problem.starts)
    require_memory(f"the actions of {steps:,} steps", steps * (2 * robots + 8))
    require_own_options(problem, options := options or {})
    _, env, params = build_env(env_options(problem, steps) | options, policy)
    inputs = jax.random.key(seed), resolve_policy(policy, env), params
    started = time.perf_counter()
    begin = _begin.lower(env, *inputs).compile()
    advance = _advance.lower(env, *inputs, begin.out_info).compile()
    require_memory("one world", max(planned_bytes(begin), planned_bytes(advance)))
    compile_seconds = time.perf_counter() - started
    actions = np.empty((steps, robots), np.int8)
    changes, tasks = [], np.full(robots, NO_TASK)

    def play_step(play: Play, step: int, stop: int) -> Any:
        play, actions[step] = advance(*inputs, play)
        return play

    def note_assignments(step: int, play: Play) -> bool:
        """It watches to the end, so every piece is one step, with a time of its own."""
        if problem.pool is not None and step < steps:
            new = np.flatnonzero((coming := _tasks_of(play.state)) != tasks)
            changes.append(np.column_stack([np.full_like(new, step + 1), new, coming[new]]))
            tasks[:] = coming
        return True

    driven = drive(lambda: begin(*inputs), play_step, steps, on_progress, watch=note_assignments)
    schedule = np.concatenate(changes) if changes else None
    result = score(problem, Moves(np.maximum(actions, 0), schedule), driven.piece_seconds)
    metrics = {
        "tasks": result.tasks,
        "throughput": (result.tasks or 0) / steps,
        "invalid_steps": len(result.faults),
        "steps": steps,
    }
    return result, Episodes(
        metrics={name: np.array([value]) for name, value in metrics.items()},
        agent_steps=actions.size,
        invalid_actions=bool(actions.min() < 0),
        seconds=driven.seconds,
        setup_seconds=driven.setup_seconds,
        compile_seconds=compile_seconds,
    )


def _tasks_of(state: Any) -> Any:
    """[N]: the number of each robot's order in the coming step."""
    assigned, numbers = np.array(state.assigned), np.array(state.orders.numbers)
    return np.where(assigned < 0, NO_TASK, numbers[assigned])


@functools.partial(jax.jit, static_argnums=0)
def _begin(env: Env[Any, Any], key: Array, policy: Policy, params: Any) -> Play:
    reset_key, init_key = jax.random.split(jax.random.fold_in(key, 0))
    state, ts = env.reset(reset_key, params)
    return Play(state, ts, policy.init(init_key, state, params))


@functools.partial(jax.jit, static_argnums=0, donate_argnums=4)
def _advance(
    env: Env[Any, Any], key: Array, policy: Policy, params: Any, play: Play
) -> tuple[Play, Array]:
    """One step, and the actions that were asked for, as int8 [N]. -1 is out of range, and waits."""
    state = play.state
    act_key, step_key = jax.random.split(jax.random.fold_in(key, state.time + 1))
    carry, asked = policy.act(act_key, play.carry, state, play.ts, params)
    asked = jnp.where((asked >= 0) & (asked < len(Drive)), asked.astype(jnp.int32), -1)
    actions = jnp.maximum(asked, 0)
    _, outcome = state.terrain.move(state.positions, env.moves_of(state, actions), state.present)
    played = jnp.where((outcome > Outcome.MOVED).any(), 0, actions)
    return Play(*env.step(step_key, state, played, params), carry), asked.astype(jnp.int8)
