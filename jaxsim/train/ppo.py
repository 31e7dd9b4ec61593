"""PPO with one policy for all agents. Copy this file and networks.py to change the algorithm.

Each device plays its own worlds and learns from its own samples. Only sums cross devices.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax  # type: ignore[import-untyped]
from jax import Array, lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from msgspec import Meta, Struct

from jaxsim import Batch, Env
from jaxsim.train import networks

LOSS_TERMS = ("policy_loss", "value_loss", "entropy", "kl")
_AXIS = "devices"
_WHOLE, _SPLIT = PartitionSpec(), PartitionSpec(_AXIS)

Count = Annotated[int, Meta(ge=1, lt=2**31)]
Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0, le=1e6)]


class Settings(Struct, frozen=True):
    worlds: Count = 64
    rollout_steps: Count = 32
    epochs: Annotated[int, Meta(ge=1, le=1000)] = 2
    minibatch_size: Count = 2048
    learning_rate: Positive = 1e-3
    discount: Share = 0.95
    gae_lambda: Share = 0.9
    clip: Positive = 0.2
    entropy_weight: Annotated[float, Meta(ge=0, le=1e6)] = 0.01
    max_grad_norm: Positive = 0.5
    hidden: Annotated[tuple[Count, ...], Meta(max_length=64)] = (128, 128)


class Learner(NamedTuple):
    """The same on every device."""

    weights: dict[str, Any]  # of "actor" and "critic"
    optimizer: Any


class Worlds(NamedTuple):
    """Where play stands. Episodes go on from one update to the next."""

    state: Any
    obs: Any  # [worlds, N, ...]
    active: Array  # bool [worlds, N]
    action_mask: Array  # bool [worlds, N, A]
    returns: Array  # float32 [worlds]: so far in this episode, as a mean over agents


class Sample(NamedTuple):
    """One agent at one step."""

    obs: Any
    active: Array
    action_mask: Array
    action: Array
    log_prob: Array
    value: Array
    advantage: Any = None


def advantages(
    reward: Array, value: Array, terminated: Array, truncated: Array, settings: Settings
) -> Array:
    """Generalized advantage estimates [T, ...]. `value` is [T + 1, ...], and the rest [T, ...].

    Worlds reset in the step after their ending, so the value that follows a truncation is that
    of the episode's last observation.
    """
    surprise = reward + settings.discount * jnp.where(terminated, 0, value[1:]) - value[:-1]

    def step_back(later: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        surprise, ended = step
        now = surprise + settings.discount * settings.gae_lambda * jnp.where(ended, 0, later)
        return now, now

    steps = surprise, terminated | truncated
    return lax.scan(step_back, jnp.zeros_like(surprise[0]), steps, reverse=True)[1]


@dataclasses.dataclass(frozen=True)
class PPO:
    env: Env[Any, Any]
    settings: Settings
    devices: tuple[Any, ...]  # their number divides `settings.worlds`

    @functools.partial(jax.jit, static_argnums=0)
    def start(self, key: Array, params: Any) -> Any:
        """The first `Learner` and `Worlds`."""

        def reset(key: Array, params: Any) -> Worlds:
            state, ts = self.batch.reset(_for_this_device(key), params)
            return Worlds(
                state, ts.obs, ts.active, ts.action_mask, jnp.zeros_like(ts.done, jnp.float32)
            )

        actor_key, critic_key, reset_key = jax.random.split(key, 3)
        example = networks.feature_scale(self.env.observation_space)
        weights = {
            "actor": self.actor.init(actor_key, example),
            "critic": self.critic.init(critic_key, example),
        }
        started = (
            Learner(weights, self.optimizer.init(weights)),
            self._on_devices(reset, _WHOLE, _SPLIT)(reset_key, params),
        )
        return lax.with_sharding_constraint(started, self.shardings)

    @functools.partial(jax.jit, static_argnums=0)
    def update(
        self, key: Array, learner: Learner, worlds: Worlds, params: Any, remaining: float
    ) -> Any:
        """Play, then learn. Gives the next `Learner` and `Worlds`, and a dict of statistics.

        `remaining` falls from 1 to 0 over the training, and the learning rate with it.
        """

        def local(worlds: Worlds, shared: Any) -> Any:
            key, learner, params, remaining = shared
            play_key, learn_key = jax.random.split(_for_this_device(key))
            worlds, samples, played = self.play(play_key, learner.weights, worlds, params)
            learner, learned = self.learn(learn_key, learner, samples, remaining)
            return learner, worlds, played | learned

        sharded = self._on_devices(local, (_SPLIT, _WHOLE), (_WHOLE, _SPLIT, _WHOLE))
        return sharded(worlds, (key, learner, params, remaining))

    def play(
        self, key: Array, weights: Any, worlds: Worlds, params: Any
    ) -> tuple[Worlds, Sample, dict[str, Any]]:
        """Samples [T, worlds, N], and the means of the episodes that ended."""
        evaluate = jax.vmap(functools.partial(self.evaluate, weights))

        def step(worlds: Worlds, key: Array) -> tuple[Worlds, Any]:
            action_key, step_key = jax.random.split(key)
            log_probs, value = evaluate(worlds.obs, worlds.action_mask)
            action = jax.random.categorical(action_key, log_probs).astype(jnp.int32)
            chosen = _of_action(log_probs, action)
            sample = Sample(worlds.obs, worlds.active, worlds.action_mask, action, chosen, value)

            state, ts = self.batch.step(step_key, worlds.state, action, params)
            returns = worlds.returns + ts.reward.mean(axis=1, where=state.used)
            worlds = Worlds(state, ts.obs, ts.active, ts.action_mask, returns * ~ts.done)
            episode = {"return": returns, "metrics": ts.metrics}
            return worlds, (sample, ts.reward, ts.terminated, ts.truncated, ts.done, episode)

        keys = jax.random.split(key, self.settings.rollout_steps)
        worlds, steps = lax.scan(step, worlds, keys)
        samples, reward, terminated, truncated, done, episodes = steps
        _, last_value = evaluate(worlds.obs, worlds.action_mask)
        values = jnp.concatenate([samples.value, last_value[None]])
        advantage = advantages(reward, values, terminated, truncated, self.settings)
        counts = {"episodes": _total(done.sum()), "agent_steps": _total(samples.active.sum())}
        means = jax.tree.map(lambda each: _mean(each, done), episodes)
        return worlds, samples._replace(advantage=advantage), counts | means

    def learn(
        self, key: Array, learner: Learner, samples: Sample, remaining: Array
    ) -> tuple[Learner, dict[str, Array]]:
        """Some epochs over the samples of active agents. The others cost no time."""
        count = samples.active.size
        samples = jax.tree.map(lambda leaf: leaf.reshape(count, *leaf.shape[3:]), samples)
        centre = _mean(samples.advantage, samples.active)
        spread = jnp.sqrt(_mean((samples.advantage - centre) ** 2, samples.active)) + 1e-8
        size = min(-(-self.settings.minibatch_size // len(self.devices)), count)
        num_minibatches = -(-lax.pmax(samples.active.sum(dtype=jnp.int32), _AXIS) // size)

        def epoch(learner: Learner, key: Array) -> tuple[Learner, Array]:
            chance = jax.random.uniform(key, (count,), jnp.float32)
            active_first = jnp.argsort(jnp.where(samples.active, chance, 2))

            def descend(index: Array, carry: tuple[Learner, Array]) -> tuple[Learner, Array]:
                (weights, optimizer), sums = carry
                # Dealt out like cards, so that no minibatch is left with only a few.
                places = index + num_minibatches * jnp.arange(size)
                minibatch = jax.tree.map(lambda leaf: leaf[active_first[places]], samples)
                minibatch = minibatch._replace(active=minibatch.active & (places < count))
                local = jax.grad(self.loss, has_aux=True)(weights, minibatch, centre, spread)
                (gradient, terms), used = _total((local, minibatch.active.sum()))
                gradient = jax.tree.map(lambda leaf: leaf / used, gradient)
                change, optimizer = self.optimizer.update(gradient, optimizer)
                weights = jax.tree.map(lambda old, by: old + remaining * by, weights, change)
                return Learner(weights, optimizer), sums + terms

            sums = jnp.zeros(len(LOSS_TERMS), jnp.float32)
            learner, sums = lax.fori_loop(0, num_minibatches, descend, (learner, sums))
            return learner, sums

        learner, sums = lax.scan(epoch, learner, jax.random.split(key, self.settings.epochs))
        means = sums[-1] / jnp.maximum(_total(samples.active.sum()), 1)
        return learner, dict(zip(LOSS_TERMS, means, strict=True))

    def loss(self, weights: Any, old: Sample, centre: Array, spread: Array) -> tuple[Array, Array]:
        """The loss and its `LOSS_TERMS`, summed over the active agents of a minibatch."""
        log_probs, value = self.evaluate(weights, old.obs, old.action_mask)
        log_ratio = jnp.where(old.active, _of_action(log_probs, old.action) - old.log_prob, 0)
        ratio, advantage = jnp.exp(log_ratio), (old.advantage - centre) / spread
        clipped = jnp.clip(ratio, 1 - self.settings.clip, 1 + self.settings.clip)
        terms = [
            -jnp.minimum(ratio * advantage, clipped * advantage),
            0.5 * (value - (old.value + old.advantage)) ** 2,
            -(jnp.exp(log_probs) * log_probs).sum(axis=-1),
            ratio - 1 - log_ratio,
        ]
        sums = jnp.stack(terms).sum(axis=1, where=old.active)
        policy_loss, value_loss, entropy, _ = sums
        return policy_loss + value_loss - self.settings.entropy_weight * entropy, sums

    def evaluate(self, weights: Any, obs: Any, action_mask: Array) -> tuple[Array, Array]:
        """Log-probabilities [M, A] and values [M]."""
        x = networks.features(obs, networks.feature_scale(self.env.observation_space))
        value: Any = self.critic.apply(weights["critic"], x)
        return networks.masked(self.actor.apply(weights["actor"], x), action_mask), value[:, 0]

    @property
    def actor(self) -> networks.Perceptron:
        return networks.actor(self.settings.hidden, int(self.env.action_space.n))

    @property
    def critic(self) -> networks.Perceptron:
        return networks.critic(self.settings.hidden)

    @property
    def optimizer(self) -> Any:
        clipping = optax.clip_by_global_norm(self.settings.max_grad_norm)
        return optax.chain(clipping, optax.adam(self.settings.learning_rate, eps=1e-5))

    @property
    def batch(self) -> Batch[Any, Any]:
        """The worlds of one device."""
        return Batch(self.env, self.settings.worlds // len(self.devices), autoreset="next_step")

    @property
    def shardings(self) -> tuple[NamedSharding, NamedSharding]:
        """Of the `Learner` and of the `Worlds`."""
        mesh = Mesh(np.array(self.devices), (_AXIS,))
        return NamedSharding(mesh, _WHOLE), NamedSharding(mesh, _SPLIT)

    def _on_devices(self, local: Callable[..., Any], inputs: Any, outputs: Any) -> Any:
        mesh = self.shardings[0].mesh
        return jax.shard_map(local, mesh=mesh, in_specs=inputs, out_specs=outputs, check_vma=False)


def _for_this_device(key: Array) -> Array:
    return jax.random.fold_in(key, lax.axis_index(_AXIS))


def _total(values: Any) -> Any:
    return lax.psum(values, _AXIS)


def _mean(values: Array, where: Array) -> Array:
    """Over all devices. 0 if there is nothing to take the mean of."""
    total, count = _total((values.astype(jnp.float32).sum(where=where), where.sum()))
    return jnp.divide(total, jnp.maximum(count, 1))


def _of_action(log_probs: Array, action: Array) -> Array:
    return log_probs.sum(axis=-1, where=action[..., None] == jnp.arange(log_probs.shape[-1]))
