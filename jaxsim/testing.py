"""A conformance test for tasks, the built-in ones and users' own."""

import contextlib
import copy
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

from jaxsim.env import Env, require_env
from jaxsim.grid import Outcome
from jaxsim.grid.collisions import EXCLUSIVE_RULES
from jaxsim.inputs.values import as_count
from jaxsim.params import Params
from jaxsim.scenarios.scenario import first_repeat, first_unfree
from jaxsim.state import State, TimeStep
from jaxsim.task_base.arguments import require_params
from jaxsim.task_base.briefings import fault_in

__all__ = ["check_env"]

_NUM_EPISODES = 3


def check_env(env: Env[Any, Any], params: Params, *, num_steps: int = 32, seed: int = 0) -> None:
    """Trace a task and play three random episodes, to check that it keeps the contract of `Env`.

    The last episode has an unused slot. Each agent's observation is inspected in Python, so use a
    small world.

    Args:
        env: An env from `jaxsim.make`.
        params: Its params.
        num_steps: The most steps in an episode.
        seed: The seed of the episodes and the actions.

    Raises:
        AssertionError: A check failed. The message starts with its kind: `purity`, `shapes`,
            `single trace`, `spaces`, `flags`, `cells`, `walls`, `vmap` or `briefing`.
    """
    require_env(env)
    require_params(env, params)
    num_steps = min(as_count("num_steps", num_steps, 1), int(np.asarray(params.max_steps)))
    params = params.replace(max_steps=num_steps)
    # The last episode has other values in its params, and an unused slot.
    fewer = params.replace(num_active=max(int(np.asarray(params.num_active)) - 1, 1))
    every_params = [*[params] * (_NUM_EPISODES - 1), fewer]
    keys = jax.random.split(jax.random.key(seed), (_NUM_EPISODES, num_steps + 2))
    shape = _NUM_EPISODES, num_steps + 1, env.num_agents
    actions = np.random.default_rng(seed).integers(0, env.num_actions, shape, np.int32)

    _check_equal_envs(env)
    reset, step = jax.jit(_reset_of(env)), jax.jit(_step_of(env))
    _check_programs(env, reset, step, keys[0, 0], actions[0, 0], params)
    episodes = [
        _play(env, reset, step, *inputs) for inputs in zip(keys, actions, every_params, strict=True)
    ]
    _check_vmap(env, keys, actions, every_params, episodes)
    _check_briefings(env, episodes)
    if env.team_names:
        _check_teams(env, episodes)


# All that a task tells of a world: the state, the time step, and what its other hooks give.
Moment = dict[str, Any]


def _moment(env: Env[Any, Any], state: State, ts: TimeStep, params: Params) -> Moment:
    whole = env.global_observation(state, params)
    each = (jnp.full(env.num_agents, action, jnp.int32) for action in range(env.num_actions))
    steps = jnp.asarray(env.moves)[jnp.stack([env.moves_of(state, actions) for actions in each])]
    described = {
        "metrics": env.metrics(state),
        "counts": env.metric_counts(state),
        "scene": env.scene(state),
    }
    described |= {"briefing": env.briefing(state), "steps": steps}
    described |= {"teams": env.team_indices(state)} if env.team_names else {}
    return {"state": state, "ts": ts, "global_observation": whole, **described}


def _reset_of(env: Env[Any, Any]) -> Callable[..., Moment]:
    return lambda key, params: _moment(env, *env.reset(key, params), params)


def _step_of(env: Env[Any, Any]) -> Callable[..., Moment]:
    return lambda key, state, actions, params: _moment(
        env, *env.step(key, state, actions, params), params
    )


def _require(truth: Any, kind: str, fault: str) -> None:
    if not np.all(truth):
        raise AssertionError(f"{kind}: {fault}")


@contextlib.contextmanager
def _failing_as(kind: str, what: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, NotImplementedError) as error:
        raise AssertionError(f"{kind}: {what}: {error}") from error


def _named(tree: Any) -> dict[str, Any]:
    return {
        jax.tree_util.keystr(path, simple=True, separator="."): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


# What tracing shows


def _check_equal_envs(env: Env[Any, Any]) -> None:
    with _failing_as("single trace", "the env must be hashable"):
        same = len({env, dataclasses.replace(env)}) == 1
    _require(same, "single trace", "envs made with the same options are not equal")


def _check_programs(
    env: Env[Any, Any], reset: Any, step: Any, key: Any, actions: Any, params: Params
) -> None:
    reset = reset.trace(key, params)
    first = reset.out_info
    with _failing_as("shapes", "the step cannot take the state that a reset gives"):
        step = step.trace(key, first["state"], actions, params)
    _check_layout(env, first)
    _check_stable(first, step.out_info)

    # An instance of a new subclass shares no cached trace with `env`, so its hooks run again.
    twin = copy.copy(env)
    object.__setattr__(twin, "__class__", type(type(env).__name__, (type(env),), {}))
    for name, traced, again in (
        ("reset", reset, jax.jit(_reset_of(twin)).trace(key, params)),
        ("step", step, jax.jit(_step_of(twin)).trace(key, first["state"], actions, params)),
    ):
        _require(not traced.jaxpr.effects, "purity", f"the {name} has side effects")
        _require(
            traced.lower().as_text() == again.lower().as_text(),
            "purity",
            f"the {name} is another program each time that it is traced. Its hooks must draw only "
            "from the key, and read nothing that changes",
        )


def _check_layout(env: Env[Any, Any], moment: Moment) -> None:
    ts, agents = moment["ts"], (env.num_agents,)
    for name, leaf in _named({"obs": ts.obs}).items():
        _require(leaf.shape[:1] == agents, "shapes", f"{name} must lead with the agents {agents}")
    for name, leaf in _named({"info": ts.info}).items():
        _require(leaf.shape == agents, "shapes", f"{name} must be {agents}, not {leaf.shape}")
    for name, leaf in moment["metrics"].items():
        _require(leaf.shape == (), "shapes", f"metric {name} must be a scalar, not {leaf.shape}")
    for name, leaf in moment["counts"].items():
        fault = f"metric_counts has {name}, which must be a metric's name with a scalar"
        _require(name in moment["metrics"] and leaf.shape == (), "shapes", fault)
    mask = (*agents, int(env.action_space.n))
    fits = ts.action_mask.shape == mask and ts.action_mask.dtype == bool
    _require(fits, "spaces", f"the action mask must be bool {mask}")


def _check_stable(at_reset: Moment, at_step: Moment) -> None:
    trees = set(map(jax.tree.structure, (at_reset, at_step)))
    _require(len(trees) == 1, "shapes", "a reset and a step give different trees")
    for (name, old), new in zip(_named(at_reset).items(), jax.tree.leaves(at_step), strict=True):
        types = [f"{leaf.dtype}{list(leaf.shape)}" for leaf in (old, new)]
        fault = f"{name} is {types[0]} after a reset and {types[1]} after a step"
        _require(types[0] == types[1], "shapes", fault)
        _require(
            old.weak_type == new.weak_type or not name.startswith("state."),
            "single trace",
            f"{name} is weakly typed after only one of reset and step, so the second step would "
            "compile again. Give it a dtype",
        )


# What play shows


def _play(
    env: Env[Any, Any], reset: Any, step: Any, keys: Any, actions: Any, params: Params
) -> list[Moment]:
    """A checked episode, which goes on for at least one step after its end."""
    moment = reset(keys[0], params)
    moments = [_on_host(moment)]
    ts = moments[0]["ts"]
    _require(~ts.done, "flags", "a reset ended the episode")
    _require(ts.reward == 0, "flags", "a reset paid a reward")
    _require(ts.active == moments[0]["state"].used, "flags", "only used slots must start active")
    for key, joint_action in zip(keys[1:], actions, strict=True):
        moment = step(key, moment["state"], joint_action, params)
        moments.append(_on_host(moment))
        _check_transition(moments[-2], moments[-1])
        _check_tables(env, moments[-2]["state"], moments[-1]["state"])
    for moment in moments:
        _check_flags(moment["state"], moment["ts"], int(np.asarray(params.max_steps)))
        _check_cells(env, moment["state"])
        _check_spaces(env, moment)
    return moments


def _on_host(tree: Any) -> Any:
    def fetch(leaf: Any) -> Any:
        is_key = jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)
        return np.asarray(jax.random.key_data(leaf) if is_key else leaf)

    return jax.tree.map(fetch, tree)


def _check_transition(before: Moment, after: Moment) -> None:
    was, ts = before["ts"], after["ts"]
    _require(np.isfinite(ts.reward), "spaces", "a reward is not finite")
    _require(ts.reward[~was.active] == 0, "flags", "an agent that had ended was paid")
    _require(ts.terminated[was.terminated], "flags", "a terminated agent came back")
    if was.done:
        changed = _difference(before["state"], after["state"])
        _require(not changed, "flags", f"a step changed {changed} in a world that was done")
    else:
        ticked = after["state"].time == before["state"].time + 1
        _require(ticked, "flags", "a step must add 1 to the time, which hooks leave alone")


def _check_tables(env: Env[Any, Any], old: Any, new: Any) -> None:
    """What `with_walls` would change for the new walls, a step to them must not leave as it was."""
    if np.array_equal(old.walls, new.walls):
        return
    renewed = _on_host(_with_walls(env, old, new.walls))
    for name, table in sorted(vars(renewed).items()):
        was, now = getattr(old, name), getattr(new, name)
        _require(
            _difference(was, table) is None or _difference(was, now) is not None,
            "walls",
            f"a step changed the walls, but did not create {name} again. Use `env.with_walls`",
        )


@functools.partial(jax.jit, static_argnums=0)
def _with_walls(env: Env[Any, Any], state: Any, walls: Any) -> Any:
    return env.with_walls(state, walls)


def _check_flags(state: Any, ts: Any, max_steps: int) -> None:
    ended = ts.terminated | ts.truncated
    timed_out = (state.time >= max_steps) & ~ts.terminated
    for truth, fault in (
        (ts.truncated == timed_out, "truncated must mean that the time limit ended the agent"),
        (ts.active == ~ended, "active must mean neither terminated nor truncated"),
        (ts.done == ended.all(), "done must mean that every agent is terminated or truncated"),
        (ts.terminated[~state.used], "an unused slot is not terminated"),
        (~state.present[~state.used], "an unused slot is on the grid"),
        (np.isin(ts.outcome, list(Outcome)), "an outcome is no jaxsim.Outcome"),
    ):
        _require(truth, "flags", fault)


def _check_cells(env: Env[Any, Any], state: Any) -> None:
    agents, cells = np.flatnonzero(state.present), state.positions[state.present]
    faults = [first_unfree(cells, state.walls)]
    if env.collisions in EXCLUSIVE_RULES and (pair := first_repeat(cells)):
        faults.append((pair[1], f"has agent {agents[pair[0]]} on it too"))
    if found := [
        f"agent {agents[i]}, {tuple(cells[i].tolist())}, {x}" for i, x in filter(None, faults)
    ]:
        raise AssertionError(f"cells: at time {state.time}, the cell of {'; that of '.join(found)}")


def _check_spaces(env: Env[Any, Any], moment: Moment) -> None:
    state, ts, space = moment["state"], moment["ts"], env.observation_space
    _check_member(moment["global_observation"], env.global_space, "the global observation")
    for agent in range(env.num_agents):
        obs = jax.tree.map(lambda leaf, agent=agent: leaf[agent, ...], ts.obs)
        _check_member(obs, space, f"the observation of agent {agent} at time {state.time}")
    for name, leaf in _named({"obs": ts.obs}).items():
        _require(leaf[~state.present] == 0, "spaces", f"{name} must be zeros off the grid")
    _require(ts.action_mask.any(axis=1), "spaces", "an action mask allows no action")


def _check_member(value: Any, space: spaces.Space[Any], what: str) -> None:
    if isinstance(space, spaces.Box):
        found = f"a {type(value).__name__}"
        if isinstance(value, np.ndarray):
            found = f"{value.dtype}{list(value.shape)}"
        wanted = f"{space.dtype}{list(space.shape)}"
        _require(found == wanted, "spaces", f"{what} is {found}, but its space is {wanted}")
    if value not in space:
        raise AssertionError(f"spaces: {what} lies outside {space}")


def _check_briefings(env: Env[Any, Any], episodes: list[list[Moment]]) -> None:
    for moment in itertools.chain(*episodes):
        if fault := fault_in(moment["briefing"], moment["state"], moment["steps"]):
            raise AssertionError(f"briefing: {fault}. Planners go by the hook `briefing`")


def _check_teams(env: Env[Any, Any], episodes: list[list[Moment]]) -> None:
    teams = spaces.MultiDiscrete([len(env.team_names)] * env.num_agents)
    fault = f"team_indices lies outside {teams}"
    for moment in itertools.chain(*episodes):
        _require(np.asarray(moment["teams"]) in teams, "spaces", fault)


def _check_vmap(
    env: Env[Any, Any], keys: Any, actions: Any, params: list[Params], episodes: list[list[Moment]]
) -> None:
    def stack(trees: Any) -> Any:
        return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)

    reset, step = jax.jit(jax.vmap(_reset_of(env))), jax.jit(jax.vmap(_step_of(env)))
    stacked, moment = stack(params), {}
    for time, alone in enumerate(zip(*episodes, strict=True)):
        with _failing_as("vmap", "the task cannot be mapped over worlds"):
            if time == 0:
                moment = reset(keys[:, 0], stacked)
            else:
                moment = step(keys[:, time], moment["state"], actions[:, time - 1], stacked)
        changed = _difference(stack(alone), _on_host(moment))
        _require(not changed, "vmap", f"{changed} at step {time} differs from the worlds' own")


def _difference(a: Any, b: Any) -> str | None:
    """The name of the first leaf that differs. Floats may round differently."""
    for (name, x), y in zip(_named(a).items(), jax.tree.leaves(b), strict=True):
        floats = np.issubdtype(x.dtype, np.floating)
        if not (np.allclose(x, y, atol=1e-6, equal_nan=True) if floats else np.array_equal(x, y)):
            return name
    return None
