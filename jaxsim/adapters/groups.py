"""One world as TorchRL lays it out: a group of rows for each team. This needs no PyTorch.

A group has a row for each slot that ever plays in its team. If teams change from episode to
episode, a slot has rows in several groups, and those of the other teams look like unused slots.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim.env import Env
from jaxsim.params import Params
from jaxsim.state import State, TimeStep

# What the world's entries are called, beside the groups.
_ROOT_NAMES = {"done", "terminated", "truncated", "state", "info", "next", "collector"}
# So many resets tell which teams a slot plays in. Each of a list of scenarios is tried as well.
_RESETS = 64


class Group(NamedTuple):
    name: str
    team: int
    slots: tuple[int, ...]

    def rows(self, values: Array) -> Array:
        """[n, ...] from [N, ...]."""
        first, last = self.slots[0], self.slots[-1]
        is_a_run = last - first + 1 == len(self.slots)
        return values[first : last + 1] if is_a_run else values[np.array(self.slots)]


class Grouping(NamedTuple):
    env: Env[Any, Any]
    groups: tuple[Group, ...]
    overlap: bool  # whether some slot has several rows
    global_state: bool

    def shown(self, state: State, ts: TimeStep, params: Params) -> dict[str, Any]:
        """What a reset or a step shows, but for the rewards."""
        terminated = ts.terminated.all()
        flags = {"terminated": terminated, "truncated": ts.done & ~terminated, "done": ts.done}
        world = {**flags, "info": self.env.metrics(state)}
        shown: dict[str, Any] = jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], world)
        if self.global_state:
            shown["state"] = _as_dicts(self.env.global_observation(state, params))
        for group in self.groups:
            own = functools.partial(self._own, group, state)
            terminated, truncated = own(ts.terminated, True), own(ts.truncated)
            columns = {
                "terminated": terminated,
                "truncated": truncated,
                "done": terminated | truncated,
                "info": jax.tree.map(own, {**ts.info, "outcome": ts.outcome}),
            }
            shown[group.name] = jax.tree.map(lambda leaf: leaf[:, None], columns) | {
                "observation": jax.tree.map(own, _as_dicts(ts.obs)),
                "action_mask": group.rows(ts.action_mask),
            }
        return shown

    def paid(self, shown: dict[str, Any], state: State, reward: Array) -> dict[str, Any]:
        """`shown`, with the `reward` [N] of the step that led to `state`."""
        return shown | {
            group.name: shown[group.name] | {"reward": self._own(group, state, reward)[:, None]}
            for group in self.groups
        }

    def joint_actions(self, state: State, actions: tuple[Array, ...]) -> Array:
        """int32 [N], from the actions [n] of each group."""
        rows = jnp.concatenate(
            [
                jnp.where(self._members(group, state), chosen, 0) if self.overlap else chosen
                for group, chosen in zip(self.groups, actions, strict=True)
            ]
        )
        slots = np.concatenate([group.slots for group in self.groups])
        if np.array_equal(slots, np.arange(self.env.num_agents)):
            return rows
        return jnp.zeros(self.env.num_agents, jnp.int32).at[slots].add(rows)

    def has_strays(self, state: State) -> Array:
        """bool []: some agent plays in a team whose group has no row for it."""
        with_rows = sum(self._members(group, state).sum() for group in self.groups)
        return jnp.asarray(with_rows < state.used.sum())

    def _members(self, group: Group, state: State) -> Array:
        """bool [n]: the rows whose agents are in the group's team in this episode."""
        return group.rows(state.used & (self.env.team_indices(state) == group.team))

    def _own(self, group: Group, state: State, values: Array, other: bool = False) -> Array:
        """The group's rows of `values` [N, ...], with `other` for the agents of other teams."""
        rows = group.rows(values)
        if not self.overlap:
            return rows
        members = jnp.expand_dims(self._members(group, state), range(1, rows.ndim))
        return jnp.where(members, rows, jnp.asarray(other, rows.dtype))


def make_grouping(env: Env[Any, Any], params: Params, global_state: bool) -> Grouping:
    if not env.team_names:
        return Grouping(
            env, (Group("agents", 0, tuple(range(env.num_agents))),), False, global_state
        )
    if taken := _ROOT_NAMES.intersection(env.team_names):
        raise ValueError(f"a team cannot be called {min(taken)!r}: TorchRL uses that key")
    played = np.asarray(_played(env, params))
    groups = (
        Group(name, team, tuple(np.flatnonzero(played[team]).tolist()))
        for team, name in enumerate(env.team_names)
        if played[team].any()
    )
    return Grouping(env, tuple(groups), bool(played.sum(axis=0).max() > 1), global_state)


@functools.partial(jax.jit, static_argnums=0)
def _played(env: Env[Any, Any], params: Params) -> Array:
    """bool [teams, N]: whether a slot ever plays in a team."""
    scenarios, teams = params.scenarios, jnp.arange(len(env.team_names))[:, None]
    count = 1 if scenarios is None else len(scenarios.used)

    def with_episode(index: Array, played: Array) -> Array:
        key = jax.random.key(index)
        if scenarios is None:
            state, _ = env.reset(key, params)
        else:
            state, _ = env._reset_to(key, scenarios[index % count], params, index % count)
        return jnp.asarray(played | (state.used & (env.team_indices(state) == teams)))

    nowhere = jnp.zeros((len(teams), env.num_agents), bool)
    return jnp.asarray(lax.fori_loop(0, max(count, _RESETS), with_episode, nowhere))


def _as_dicts(tree: Any) -> Any:
    """A `TensorDict` holds no tuples, so their parts get the names "0", "1" and so on."""
    if isinstance(tree, tuple | list):
        tree = {str(index): part for index, part in enumerate(tree)}
    if isinstance(tree, dict):
        return {name: _as_dicts(part) for name, part in tree.items()}
    return tree
