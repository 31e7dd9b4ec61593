"""The base of the algorithms whose episodes go on from one update to the next."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxsim import Batch
from jaxsim.train.algorithm import Algorithm


class Worlds(NamedTuple):
    """Where play stands. Every array leads with an axis of worlds.

    Attributes:
        state: The env's states.
        obs: [worlds, N, ...].
        active: bool [worlds, N].
        action_mask: bool [worlds, N, A].
        returns: float32 [worlds]: so far in this episode, as a mean over agents.
        memory: float32 [worlds, N, H], for each network that has one, by name.
        reward_sums: float32 [worlds, 2], if PPO normalizes: the sum of squares, and their count.
        team_returns: float32 [worlds, G]: like `returns`, if teams learn apart.
        kept: For your own use, such as a replay buffer.
    """

    state: Any
    obs: Any
    active: Array
    action_mask: Array
    returns: Array
    memory: Any = None
    reward_sums: Any = None
    team_returns: Any = None
    kept: Any = None


class Step(NamedTuple):
    """What came of one step in all worlds.

    Attributes:
        reward: float32 [worlds, N].
        terminated: bool [worlds, N].
        truncated: bool [worlds, N].
        done: bool [worlds].
        episode: The `return` and the `metrics`, [worlds] each. They count where a world is done.
        counts: What `Env.metric_counts` gives, [worlds] each.
    """

    reward: Array
    terminated: Array
    truncated: Array
    done: Array
    episode: dict[str, Any]
    counts: Any = None


class Ongoing(Algorithm):
    """An `Algorithm` whose worlds start a new episode in the step after each ending.

    In that step no agent is active, and the observation before it is the episode's last.
    """

    def reset(self, key: Array, params: Any) -> Worlds:
        state, ts = self.batch.reset(key, params)
        returns = jnp.zeros_like(ts.done, jnp.float32)
        memory = {
            name: jnp.zeros((*ts.active.shape, module.memory))
            for name, module in self.modules.items()
            if module.memory
        }
        worlds = Worlds(state, ts.obs, ts.active, ts.action_mask, returns, memory or None)
        is_apart = self.settings.share != "all" or self._meets_snapshots
        if is_apart and self.env.team_names:
            return worlds._replace(team_returns=jnp.zeros((len(returns), len(self.env.team_names))))
        return worlds

    @property
    def _meets_snapshots(self) -> bool:
        return bool(getattr(self.settings, "opponents", 0))

    @property
    def batch(self) -> Batch[Any, Any]:
        """The worlds of one device."""
        return Batch(self.env, self.settings.worlds // len(self.devices), autoreset="next_step")

    def look(self, worlds: Worlds) -> Any:
        """What `seen_in` gives for all `worlds`."""
        return jax.vmap(self.seen_in)(worlds.obs, worlds.active, worlds.state)

    def members(self, worlds: Worlds) -> Array:
        """bool [worlds, G, N]: the agents of each team in `worlds`. With no teams, G is 1."""
        used: Array = worlds.state.used[:, None]
        if not self.env.team_names:
            return used
        numbers = jnp.arange(len(self.env.team_names))[:, None]
        return used & (jax.vmap(self.env.team_indices)(worlds.state)[:, None] == numbers)

    def team_sums(self, reward: Array, members: Array) -> Array:
        """[..., N]: for each agent, the sum of `reward` [..., N] over its team's `members`."""
        return (members * (reward[..., None, :] * members).sum(axis=-1, keepdims=True)).sum(axis=-2)

    def with_ended(self, values: Array, worlds: Worlds) -> Array:
        """`values` [worlds, N] of a team's return, also for the agents that have terminated.

        Such an agent sees nothing, but still earns what its team does. So it takes the mean value
        of those in its team that go on in `worlds`, or 0 if there are none.
        """
        going, members = ~worlds.state.terminated, self.members(worlds)
        total, count = (self.team_sums(jnp.where(going, x, 0), members) for x in (values, 1))
        return jnp.where(going, values, total / jnp.maximum(count, 1))

    def advance(
        self, key: Array, worlds: Worlds, action: Array, params: Any
    ) -> tuple[Worlds, Step]:
        """Step the `worlds` by each agent's `action` [worlds, N], with `key` and `params`."""
        state, ts = self.batch.step(key, worlds.state, action, params)
        returns = worlds.returns + ts.reward.mean(axis=1, where=state.used)
        metrics = {"team_return": returns * state.used.sum(axis=1)}
        worlds = worlds._replace(state=state, returns=returns * ~ts.done)
        worlds = worlds._replace(obs=ts.obs, active=ts.active, action_mask=ts.action_mask)
        if worlds.team_returns is not None:
            members = self.members(worlds)
            paid = (ts.reward[:, None] * members).sum(axis=2)
            by_team = worlds.team_returns + paid / jnp.maximum(members.sum(axis=2), 1)
            shown = jnp.where(members.any(axis=2), by_team, jnp.nan)
            metrics |= {f"{name}_return": shown[:, i] for i, name in enumerate(self.env.team_names)}
            worlds = worlds._replace(team_returns=by_team * ~ts.done[:, None])
        episode = {"return": returns, "metrics": metrics | ts.metrics}
        counts = jax.vmap(self.env.metric_counts)(ts.final_state)
        return worlds, Step(ts.reward, ts.terminated, ts.truncated, ts.done, episode, counts)

    def statistics(self, steps: Step, active: Array) -> dict[str, Any]:
        """Those that `play` returns, from a rollout's `steps` and its samples' `active`."""
        ended = self.episode_statistics(steps.episode, steps.counts or {}, steps.done)
        return ended | {"agent_steps": self.total(active.sum())}
