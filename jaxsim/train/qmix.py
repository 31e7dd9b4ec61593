"""Q-learning for teams: QMIX, VDN, or independent learners (IQL).

It has no replay buffer. Many worlds give varied samples, and the weights that played a rollout give
its targets, which stay fixed while they are learned (as in PQN, Gallici et al., ICLR 2025).

To change the algorithm, copy this file, edit it, and give its class to `train` as `algorithm`.
"""

from typing import Annotated, Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from msgspec import Meta

from jaxsim.train import networks
from jaxsim.train.algorithm import AlgorithmSettings, Count, Learner, Share
from jaxsim.train.ongoing import Ongoing, Worlds

_LOSS_TERMS = ("value_loss", "value")
_MIXING_WIDTH = 32

_Chance = Annotated[float, Meta(gt=0, le=1)]


class Settings(AlgorithmSettings, frozen=True):
    mixer: Literal["qmix", "sum", "none"] = "qmix"
    team_reward: bool = False
    exploration: tuple[_Chance, _Chance] = (0.02, 1.0)
    discount: Share = 0.95
    trace_decay: Share = 0.8
    normalize: bool = True
    minibatch_size: Count = 512  # values spread only by gradient steps, so it takes more than PPO

    def __post_init__(self) -> None:
        if self.rounds > 1:
            raise ValueError("qmix values all agents' choices at once, so rounds must be 1")


class _Sample(NamedTuple):
    """One world at one step. V counts its values: one for each team, or in IQL for each agent."""

    obs: Any
    active: Array  # bool [N]
    members: Array  # bool [G, N]
    action: Array  # int32 [N]
    target: Any = None  # float32 [V]
    memory: Any = None  # kept only for the first step of a rollout


class QMIX(Ongoing):
    """The actor gives each agent's action values, and a mixer joins those of a team."""

    settings_type = Settings
    has_values = True
    logged_play = "while exploring"

    @property
    def modules(self) -> dict[str, networks.Network]:
        """The "actor" and, for QMIX itself, the "mixer"."""
        mixer = {"mixer": self.mixer} if self.settings.mixer == "qmix" else {}
        return {"actor": self.actor} | mixer

    @property
    def mixer(self) -> networks.Network:
        """It reads all agents' inputs, and gives the weights that mix each team's values."""
        agents, teams = self.env.num_agents, max(len(self.env.team_names), 1)
        parts = tuple((name, (agents, *shape)) for name, shape in self.actor.parts)
        return networks.critic(self.settings.hidden, teams * (agents + 3) * _MIXING_WIDTH, parts)

    def play(
        self, key: Array, weights: Any, worlds: Worlds, params: Any
    ) -> tuple[Worlds, _Sample, dict[str, Any]]:
        """Play the `worlds` on under `weights` and `params`, exploring by draws from `key`."""
        # Each world explores at a rate of its own, so that no schedule is needed.
        lowest, highest = self.settings.exploration
        rates = jnp.asarray(np.geomspace(highest, lowest, self.settings.worlds)[::-1])
        rates = rates[self.world_indices, None]
        shares_rewards = self.settings.team_reward and self.settings.mixer == "none"

        def judge(worlds: Worlds) -> tuple[_Sample, Any, Array]:
            """The sample with the best actions, the next memory, and those actions' value."""
            obs, members = self.look(worlds), self.members(worlds)
            x = self.inputs(weights, obs, 2)
            memory, q = self._action_values(weights, x, worlds.memory, worlds.active)
            q = jnp.where(worlds.action_mask, q, -1e9)
            # An agent that the time limit has stopped could have earned more.
            value = self.mixed(weights, x, q.max(axis=2), ~worlds.state.terminated, members)
            value = self.with_ended(value, worlds) if shares_rewards else value
            return _Sample(obs, worlds.active, members, q.argmax(axis=2)), memory, value

        def step(worlds: Worlds, key: Array) -> tuple[Worlds, Any]:
            coin_key, action_key, step_key = jax.random.split(key, 3)
            best, memory, value = judge(worlds)
            explores = jax.random.uniform(coin_key, best.action.shape) < rates
            drawn = jax.random.categorical(action_key, networks.masked(0.0, worlds.action_mask))
            action = jnp.where(explores, drawn, best.action).astype(jnp.int32)
            strayed = self._pooled(best.active & (action != best.action), best.members) > 0
            worlds, result = self.advance(step_key, worlds._replace(memory=memory), action, params)
            return worlds, (best._replace(action=action), value, strayed, result)

        first_memory = jax.tree.map(lambda leaf: leaf[None], worlds.memory)
        keys = jax.random.split(key, self.settings.rollout_steps)
        worlds, (samples, values, strayed, steps) = lax.scan(step, worlds, keys)
        reward = steps.reward
        if shares_rewards:
            reward = self.team_sums(reward, samples.members)
        reward = self._pooled(reward, samples.members)
        targets = self.targets(reward, values, judge(worlds)[2], strayed, steps.done)
        samples = samples._replace(target=targets, memory=first_memory)
        return worlds, samples, self.statistics(steps, samples.active)

    def targets(
        self, reward: Array, values: Array, last: Array, strayed: Array, done: Array
    ) -> Array:
        """Compute the returns of Watkins's Q(λ), which follow a rollout while it plays its best.

        Args:
            reward: float32 [T, worlds, V].
            values: float32 [T, worlds, V]: those of the best actions before each step.
            last: float32 [worlds, V]: the same after the last step.
            strayed: bool [T, worlds, V]: whether another action than the best was taken.
            done: bool [T, worlds].
        """

        def step_back(later: tuple[Array, Array], step: Any) -> tuple[Any, Array]:
            (next_value, surprise), (reward, value, strayed, done) = later, step
            surprise = jnp.where(done[:, None], 0, self.settings.trace_decay * surprise)
            target = reward + self.settings.discount * (next_value + surprise)
            return (value, jnp.where(strayed, 0, target - value)), target

        steps = reward, values, strayed, done
        return lax.scan(step_back, (last, jnp.zeros_like(last)), steps, reverse=True)[1]

    def mixed(self, weights: Any, x: Any, q: Array, going: Array, members: Array) -> Array:
        """Join the agents' values into their teams', which never fall as one of those rises.

        Args:
            weights: Those of each network, by name.
            x: The inputs [..., N, F].
            q: float32 [..., N]: the value of each agent's action.
            going: bool [..., N]. The other agents count for nothing.
            members: bool [..., G, N].

        Returns:
            float32 [..., V].
        """
        q = jnp.where(going, q, 0)
        if self.settings.mixer != "qmix":
            return self._pooled(q, members)
        own = networks.own_part(x)
        made = self.mixer.apply(weights["mixer"], lax.collapse(own, own.ndim - 2))
        made = jnp.reshape(made, (*members.shape[:-1], -1, _MIXING_WIDTH))  # type: ignore[arg-type]
        first, (bias, second, offset) = made[..., 3:, :], jnp.moveaxis(made[..., :3, :], -2, 0)
        # The weights start near 1, so that QMIX starts as a sum.
        shares = (q[..., None, :] * members)[..., None] * abs(1 + first)
        total = (jax.nn.elu(shares.sum(axis=-2) + bias) * abs(1 + second) + offset).mean(axis=-1)
        return jnp.where(self._pooled(going, members) > 0, total, 0)

    def learn(
        self, key: Array, learner: Learner, samples: _Sample, remaining: Array
    ) -> tuple[Learner, dict[str, Array]]:
        return self.descend(key, learner, samples, self.loss, _LOSS_TERMS, remaining, True)

    def loss(self, weights: Any, old: _Sample) -> tuple[Array, Array]:
        """The loss of the minibatch `old` under `weights`, and its terms, summed over agents."""
        x = self.inputs(weights, old.obs, old.active.ndim)
        memory = jax.tree.map(lambda leaf: leaf[0], old.memory)
        q = networks.of_action(self._action_values(weights, x, memory, old.active)[1], old.action)
        value = self.mixed(weights, x, q, old.active, old.members)
        agents = self._pooled(old.active, old.members)
        terms = jnp.stack([(agents * x).sum() for x in (0.5 * (value - old.target) ** 2, value)])
        return terms[0], terms

    def _action_values(self, weights: Any, x: Any, memory: Any, active: Array) -> tuple[Any, Array]:
        new, q = self.actor.run(weights["actor"], x, memory and memory["actor"], active)
        return memory and {"actor": new}, q

    def _pooled(self, values: Array, members: Array) -> Array:
        """[..., N] to [..., V]"""
        if self.settings.mixer == "none":
            return values
        return (values[..., None, :] * members).sum(axis=-1)
