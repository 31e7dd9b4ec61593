"""Each trained team of Tag against a random opponent. In the repository's root:

jaxsim train configs/tag.toml --out runs/tag
jaxsim eval configs/tag.toml --policy random examples.tag_teams:chasers examples.tag_teams:runners
"""

from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

import jaxsim
from jaxsim.train import load_policy


class AgainstRandom(struct.PyTreeNode):
    """`policy` plays one team, and the other takes every action with equal probability."""

    policy: jaxsim.Policy
    team: int

    def init(self, key: Array, state: Any, params: Any) -> Any:
        return self.policy.init(key, state, params)

    def act(
        self, key: Array, carry: Any, state: Any, ts: jaxsim.TimeStep, params: Any
    ) -> tuple[Any, Array]:
        own_key, other_key = jax.random.split(key)
        carry, actions = self.policy.act(own_key, carry, state, ts, params)
        random = jax.random.randint(other_key, actions.shape, 0, ts.action_mask.shape[1], jnp.int32)
        return carry, jnp.where(ts.info["team"] == self.team, actions, random)


trained = load_policy("runs/tag")
runners, chasers = AgainstRandom(trained, team=0), AgainstRandom(trained, team=1)
