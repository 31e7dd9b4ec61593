"""PPO: IPPO, or MAPPO with a central critic, and self-play against snapshots.

To change the algorithm, copy this file, edit it, and give its class to `train` as `algorithm`.
"""

import functools
import math
from typing import Annotated, Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from msgspec import Meta

from jaxsim.train import networks
from jaxsim.train.algorithm import AlgorithmSettings, Learner, Positive, Share
from jaxsim.train.ongoing import Ongoing, Worlds

LOSS_TERMS = ("policy_loss", "value_loss", "entropy", "kl")
_REWARD_SIZE = 0.1  # the root mean square of normalized rewards, which keeps values near 1
_REWARD_DECAY = 0.99  # in each update, of the past's weight in that mean


class Settings(AlgorithmSettings, frozen=True):
    discount: Share = 0.95
    gae_lambda: Share = 0.9
    clip: Positive = 0.2
    entropy_weight: Annotated[float, Meta(ge=0, le=1e6)] = 0.01
    critic: Literal["local", "central"] = "local"
    team_reward: bool = False
    opponents: Share = 0.0


class Sample(NamedTuple):
    """One agent at one step."""

    obs: Any
    active: Array
    action_mask: Array
    action: Array
    log_prob: Array
    value: Array
    advantage: Any = None
    memory: Any = None  # kept only for the first step of a rollout


def advantages(
    reward: Array, value: Array, terminated: Array, truncated: Array, settings: Settings
) -> Array:
    """Compute generalized advantage estimates.

    Args:
        reward: float32 [T, ...].
        value: float32 [T + 1, ...]. Worlds reset in the step after their ending, so the value that
            follows a truncation is that of the episode's last observation.
        terminated: bool [T, ...]. Nothing is earned after these steps.
        truncated: bool [T, ...]. These steps bootstrap from the next value.
        settings: Those with the `discount` and `gae_lambda`.

    Returns:
        float32 [T, ...].
    """
    surprise = reward + settings.discount * jnp.where(terminated, 0, value[1:]) - value[:-1]

    def step_back(later: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        surprise, ended = step
        now = surprise + settings.discount * settings.gae_lambda * jnp.where(ended, 0, later)
        return now, now

    steps = surprise, terminated | truncated
    return lax.scan(step_back, jnp.zeros_like(surprise[0]), steps, reverse=True)[1]


class PPO(Ongoing):
    """Proximal policy optimization. To change one part of it, override that method."""

    settings_type = Settings

    def reset(self, key: Array, params: Any) -> Worlds:
        worlds = super().reset(key, params)
        sums = jnp.zeros((len(worlds.active), 2)) if self.settings.normalize else None
        return worlds._replace(reward_sums=sums)

    def play(
        self, key: Array, weights: Any, worlds: Worlds, params: Any
    ) -> tuple[Worlds, Sample, dict[str, Any]]:
        """Play the `worlds` on under `weights` and `params`, with actions drawn from `key`.

        The samples are [T, worlds, N], and the statistics are of the episodes that ended.
        """

        def judge(worlds: Worlds, obs: Any) -> Any:
            recall = jax.vmap(functools.partial(self.recall, weights))
            memory, log_probs, value = recall(worlds.memory, obs, worlds.active, worlds.action_mask)
            if self.settings.team_reward:
                value = self.with_ended(value, worlds)
            return memory, log_probs, value

        def step(worlds: Worlds, key: Array) -> tuple[Worlds, Any]:
            action_key, step_key = jax.random.split(key)
            _, obs, action = self._draw(action_key, weights, worlds, self.look(worlds))
            # This repeats the pass of the actor, which XLA runs only once unless there are rounds.
            memory, log_probs, value = judge(worlds, obs)
            chosen = networks.of_action(log_probs, action)
            sample = Sample(obs, worlds.active, worlds.action_mask, action, chosen, value)
            if self.settings.opponents:
                their_key = jax.random.fold_in(action_key, 1)
                memory, sample = self._with_opponents(their_key, weights, worlds, memory, sample)

            members = self.members(worlds)
            worlds, result = self.advance(
                step_key, worlds._replace(memory=memory), sample.action, params
            )
            earning = sample.active
            if self.settings.team_reward:
                # An agent's return ends with its team's. Else it would pay to leave a losing team.
                earning = self.team_sums(sample.active, members) > 0
                is_over = self.team_sums(~result.terminated, members) == 0
                result = result._replace(terminated=is_over, truncated=result.done[:, None])
                if self.env.team_names:
                    result = result._replace(reward=self.team_sums(result.reward, members))
            return worlds, (sample, earning, result._replace(reward=result.reward * earning))

        first_memory = jax.tree.map(lambda leaf: leaf[None], worlds.memory)
        keys = jax.random.split(key, self.settings.rollout_steps)
        worlds, (samples, earning, steps) = lax.scan(step, worlds, keys)
        worlds, reward = self.learned_reward(worlds, steps.reward, earning)
        values = jnp.concatenate([samples.value, judge(worlds, self.look(worlds))[-1][None]])
        advantage = advantages(reward, values, steps.terminated, steps.truncated, self.settings)
        samples = samples._replace(advantage=advantage, memory=first_memory)
        return worlds, samples, self.statistics(steps, samples.active)

    def _with_opponents(
        self, key: Array, weights: Any, worlds: Worlds, memory: Any, sample: Sample
    ) -> tuple[Any, Sample]:
        """In some worlds one team learns, and the snapshot plays for the others."""
        everywhere = self._learning_teams()
        most = (everywhere >= 0).reshape(len(self.devices), -1).sum(axis=1).max()
        team = jnp.asarray(everywhere)[self.world_indices]
        is_past = ~self.members(worlds)[jnp.arange(len(team)), team] & (team >= 0)[:, None]

        chosen = jnp.argsort(team < 0)[:most]
        some = jax.tree.map(lambda leaf: leaf[chosen], (worlds, sample.obs))
        theirs, _, drawn = self._draw(key, weights["opponent"], *some)
        if memory is not None:
            theirs = memory["actor"].at[chosen].set(theirs)
            memory = memory | {"actor": jnp.where(is_past[..., None], theirs, memory["actor"])}
        action = jnp.where(is_past, sample.action.at[chosen].set(drawn), sample.action)
        return memory, sample._replace(action=action, active=sample.active & ~is_past)

    def _learning_teams(self) -> np.ndarray:
        """For the worlds of all devices, the team that meets the snapshot there, or else -1."""
        total, teams = self.settings.worlds, len(self.env.team_names)
        each = min(math.ceil(self.settings.opponents * total / teams), total // teams)
        turns, learning = np.arange(each * teams), np.full(total, -1)
        # They are spread out, so that all devices have about the same work.
        learning[turns * total // len(turns)] = turns % teams
        return learning

    def _draw(self, key: Array, weights: Any, worlds: Worlds, obs: Any) -> tuple[Any, Any, Array]:
        """The actor's next memory, `obs` with what was heard in rounds, and the actions drawn."""
        keys, memory = jax.random.split(key, len(worlds.active)), worlds.memory or {}
        each = memory.get("actor"), obs, worlds.state, worlds.action_mask
        new, obs, scores = jax.vmap(self.choose, (0, None, 0, 0, 0, 0))(keys, weights, *each)
        return new, obs, scores.argmax(axis=2).astype(jnp.int32)

    def learned_reward(self, worlds: Worlds, reward: Array, active: Array) -> tuple[Worlds, Array]:
        """Turn the task's rewards into those that the agents learn from.

        Args:
            worlds: Where play stands. With `normalize`, it keeps the rewards' running size.
            reward: float32 [T, worlds, N]. With `team_reward` in a task with teams, each agent
                already has its team's sum.
            active: bool [T, worlds, N]: the agents that earn. Those are the ones that acted and,
                with `team_reward`, the rest of their teams.

        Returns:
            The next `worlds`, and the new rewards.
        """
        if self.settings.team_reward and not self.env.team_names:  # `play` sums those of teams
            reward = jnp.where(active, reward.sum(axis=2, keepdims=True), 0)
        if self.settings.normalize:
            new = jnp.stack([reward**2, active], axis=-1).sum(axis=(0, 2))
            worlds = worlds._replace(reward_sums=_REWARD_DECAY * worlds.reward_sums + new)
            squares, count = self.total(worlds.reward_sums.sum(axis=0))
            reward *= _REWARD_SIZE * jnp.sqrt(count / jnp.where(squares > 0, squares, 1))
        return worlds, reward

    def learn(
        self, key: Array, learner: Learner, samples: Sample, remaining: Array
    ) -> tuple[Learner, dict[str, Array]]:
        centre = self.mean(samples.advantage, samples.active)
        spread = jnp.sqrt(self.mean((samples.advantage - centre) ** 2, samples.active)) + 1e-8
        loss = functools.partial(self.loss, centre=centre, spread=spread)
        whole_worlds = self.settings.critic == "central"
        return self.descend(key, learner, samples, loss, LOSS_TERMS, remaining, whole_worlds)

    def loss(self, weights: Any, old: Sample, centre: Array, spread: Array) -> tuple[Array, Array]:
        """Compute the loss of a minibatch.

        Args:
            weights: Those of each network, by name.
            old: The samples, with the `obs`, `active`, `action_mask`, `action`, `log_prob`, `value`
                and `advantage` of the time when they were played.
            centre: The mean of the rollout's advantages.
            spread: Their standard deviation.

        Returns:
            The loss, and its `LOSS_TERMS` as a vector. Both are summed over the active agents.
        """
        memory = jax.tree.map(lambda leaf: leaf[0], old.memory)
        _, log_probs, value = self.recall(weights, memory, old.obs, old.active, old.action_mask)
        log_ratio = networks.of_action(log_probs, old.action) - old.log_prob
        log_ratio = jnp.where(old.active, log_ratio, 0)
        ratio, advantage = jnp.exp(log_ratio), (old.advantage - centre) / spread
        clipped = jnp.clip(ratio, 1 - self.settings.clip, 1 + self.settings.clip)
        terms = [
            -jnp.minimum(ratio * advantage, clipped * advantage),
            0.5 * (value - (old.value + old.advantage)) ** 2,
            -(jnp.exp(log_probs) * log_probs).sum(axis=-1),
            ratio - 1 - log_ratio,
        ]
        sums = jnp.stack(terms).reshape(len(terms), -1).sum(axis=1, where=old.active.ravel())
        policy_loss, value_loss, entropy, _ = sums
        return policy_loss + value_loss - self.settings.entropy_weight * entropy, sums

    def recall(
        self, weights: Any, memory: Any, obs: Any, active: Array, action_mask: Array
    ) -> tuple[Any, Array, Array]:
        """Apply the actor and the critic, to one step or to a sequence.

        Args:
            weights: Those of each network, by name.
            memory: That of each network that has one, by name, or None.
            obs: A sample's.
            active: bool [...], as in `Network.run`.
            action_mask: bool [..., A].

        Returns:
            The next memory, the actions' log-probabilities [..., A], and the values [...].
        """
        x, new = self.inputs(weights, obs, active.ndim), dict(memory or {})
        new["actor"], logits = self.actor.run(weights["actor"], x, new.get("actor"), active)
        new["critic"], value = self.values(weights, x, new.get("critic"), active)
        memory = memory and {name: new[name] for name in memory}
        return memory, networks.masked(logits, action_mask), value

    def values(self, weights: Any, x: Any, memory: Any, active: Any) -> tuple[Any, Array]:
        """The critic's next memory, and its values [..., N] of the inputs `x` [..., N, F].

        `weights` are all networks'. The critic's own `memory`, and `active`, go to `Network.run`.
        """
        own = networks.own_part(x)
        if self.settings.critic == "central":
            x = lax.collapse(own, own.ndim - 2)
        memory, value = self.critic.run(weights["critic"], x, memory, active)
        return memory, value.reshape(own.shape[:-1])

    @property
    def modules(self) -> dict[str, networks.Network]:
        """The "actor" and the "critic"."""
        return {"actor": self.actor, "critic": self.critic}

    @property
    def critic(self) -> networks.Network:
        """A central one reads all agents' inputs, and gives all their values in one pass."""
        actor, count = self.actor, self.env.num_agents
        if self.settings.critic == "central":
            parts = tuple((name, (count, *shape)) for name, shape in actor.parts)
            return networks.critic(self.settings.hidden, count, parts)
        local = networks.critic(self.settings.hidden, 1, actor.parts, actor.body, actor.memory)
        return self.by_share(local.clone(neighbours=actor.neighbours))
