"""The key `share`: one network, with a set of weights for each team or for each agent."""

import dataclasses
from collections.abc import Callable
from typing import Any, cast

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsim.train.networks.actor_critic import Network
from jaxsim.train.networks.inputs import Seen, own_part


def separated(network: Network, share: str, num_teams: int, num_agents: int) -> Network:
    if share not in ("team", "none"):
        return network
    by_team = share == "team"
    return cast("Network", Separate(network, num_teams if by_team else num_agents, by_team))


def by_team(network: Network) -> bool:
    return getattr(network, "by_team", False)


@dataclasses.dataclass(frozen=True)
class Separate:
    """It stands in for its `network`. Every array of its weights leads with an axis of sets."""

    network: Network
    num_sets: int
    by_team: bool  # or else by agent

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "network"), name)

    def init(self, key: Array, x: Any) -> Any:
        # In turn: on several CPU devices, jaxlib's batched QR decomposition can deadlock.
        return lax.map(lambda key: self.network.init(key, x), jax.random.split(key, self.num_sets))

    def apply(self, weights: Any, x: Any) -> Any:
        return self.run(weights, x, None, None)[1]

    def run(self, weights: Any, x: Any, memory: Any, active: Any) -> Any:
        if self.by_team or self.network.neighbours:
            return self._owned(lambda own: self.network.run(own, x, memory, active), weights, x)
        return jax.vmap(self.network.run, (0, -2, -2, -1), -2)(weights, x, memory, active)

    def _mind(self, weights: Any, x: Seen, memory: Any, active: Array) -> Any:
        return self._owned(lambda own: self.network._mind(own, x, memory, active), weights, x)

    def _reply(self, weights: Any, mind: Array, x: Seen) -> Any:
        return self._owned(lambda own: self.network._reply(own, mind, x), weights, x)

    def _owned(self, call: Callable[[Any], Any], weights: Any, x: Any) -> Any:
        """Every set of weights runs on all agents, and each agent keeps its own results."""
        if not self.by_team:
            each = jax.vmap(call)(weights)
            return jax.tree.map(lambda leaf: jnp.diagonal(leaf, 0, 0, -2).swapaxes(-1, -2), each)
        if not isinstance(x, Seen):
            cause = 'with share = "team", a network must be told who is in which team'
            raise ValueError(f"{cause}: the algorithm must call `Algorithm.seen_in`")

        def select(*options: Array) -> Array:
            # After a sequence, the memory is that of its last step.
            teams = x.teams if options[0].ndim == own_part(x).ndim else x.teams[-1]
            return jnp.select([teams[..., None] == team for team in range(len(options))], options)

        # A plain product for each team is faster on a CPU than one batch of them.
        sets = (jax.tree.map(lambda leaf, i=i: leaf[i], weights) for i in range(self.num_sets))
        return jax.tree.map(select, *map(call, sets))
