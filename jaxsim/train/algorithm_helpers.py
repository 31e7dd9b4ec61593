"""What an algorithm's hooks may call: the actor, sums over devices, and gradient steps."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim.env import Env
from jaxsim.train import networks
from jaxsim.train.networks.actor_critic import actor_of
from jaxsim.train.networks.inputs import (
    Seen,
    feature_scale,
    features,
    input_parts,
    observation_shapes,
    own_part,
    standardized,
    with_agent_index,
    with_company,
)
from jaxsim.train.networks.rounds import actor_scores, choose_in_rounds
from jaxsim.train.networks.separate_weights import separated

if TYPE_CHECKING:
    from jaxsim.train.algorithm import Learner

DEVICE_AXIS = "devices"
_MOMENTS_STRIDE = 8  # steps: those in between would tell little more
_MOMENTS_SPAN = 1000  # updates
_SPARE = 16  # a device has room for one sample in so many more than its even share of a minibatch


@dataclasses.dataclass(frozen=True)
class AlgorithmHelpers:
    """The methods that every `Algorithm` inherits, for its hooks to call."""

    env: Env[Any, Any]
    settings: Any
    devices: tuple[Any, ...]
    _kept_scale: tuple[float, ...] | None = dataclasses.field(default=None, kw_only=True)

    @property
    def optimizer(self) -> Any:
        """That of `descend`. It is a hook of `Algorithm`."""
        raise NotImplementedError

    @property
    def actor(self) -> networks.Network:
        """The policy's network, as the settings describe it."""
        settings, num_actions = self.settings, int(self.env.action_space.n)
        parts = input_parts(observation_shapes(self.env), self._num_indices)
        return self.by_share(actor_of(settings, parts, settings.network, num_actions))

    def by_share(self, network: networks.Network) -> networks.Network:
        """`network`, with weights for each team or each agent if the key `share` says so."""
        counts = len(self.env.team_names), self.env.num_agents
        return separated(network, self.settings.share, *counts)

    def seen_in(self, obs: Any, active: Array, state: Any) -> Any:
        """What a sample keeps of one world's `obs`, given its `active` [N] and its `state`.

        With `neighbours` or `share = "team"`, that is a named tuple. It has the observations as
        `own`, and the `neighbours` [N, K], what was `heard` in rounds, and the `teams` [N], as far
        as they are needed.
        """
        settings = self.settings
        own = with_agent_index(obs, active.shape) if settings.agent_index else obs
        return with_company(own, self.env, state, settings.neighbours, settings.share == "team")

    def inputs(self, weights: Any, obs: Any, leading: int) -> Any:
        """The networks' input [..., F] under `weights`, from a sample's `obs` of `leading` axes.

        If `obs` is the named tuple of `seen_in`, so is the result, with that input as `own`.
        """
        x = features(own_part(obs), self._scale, leading)
        x = standardized(x, weights.get("moments"))
        return obs._replace(own=x) if isinstance(obs, Seen) else x

    def choose(
        self, key: Array, weights: Any, memory: Any, obs: Any, state: Any, action_mask: Array
    ) -> tuple[Any, Any, Array]:
        """Let the actor draw the actions of one world, in rounds if there are `rounds`.

        Args:
            key: A random key.
            weights: Those of each of the `modules`, by name.
            memory: The actor's, or None.
            obs: As `seen_in` gives it.
            state: The world's state.
            action_mask: bool [N, A].

        Returns:
            The next memory, `obs` with what each agent heard, and scores [N, A]. An agent's action
            is that of its highest score.
        """
        x, noise = self.inputs(weights, obs, 1), jax.random.gumbel(key, action_mask.shape)

        def scores_of(logits: Array) -> Array:
            return networks.masked(logits, action_mask) + noise

        running = self.actor, weights["actor"], x, memory, state.active
        memory, heard, scores = actor_scores(
            key, *running, self.settings.rounds, self.env, state, scores_of
        )
        return memory, obs if heard is None else obs._replace(heard=heard), scores

    def announced(self, key: Array, obs: Any, state: Any, actions: Array) -> Any:
        """One world's `obs`, with what each agent would have heard if they had chosen `actions`.

        `key` draws the order, and `state` is the world's. Without `rounds`, this changes nothing.
        """
        if self.settings.rounds == 1:
            return obs
        scores = jax.nn.one_hot(actions, self.actor.outputs)
        rules = self.env.briefing(state), self.settings.neighbours, self.settings.rounds
        heard, _ = choose_in_rounds(key, state, obs.neighbours, *rules, lambda heard: scores)
        return obs._replace(heard=heard)

    @property
    def world_indices(self) -> Array:
        """int32 [worlds]: the number of each of this device's worlds among those of all devices.

        A setting that differs among worlds must follow these, to mean the same on any machine.
        """
        count: int = self.settings.worlds // len(self.devices)
        return lax.axis_index(DEVICE_AXIS) * count + jnp.arange(count, dtype=jnp.int32)

    def total(self, values: Any) -> Any:
        """The sum of `values`, a pytree, over all devices."""
        return lax.psum(values, DEVICE_AXIS)

    def mean(self, values: Array, where: Array) -> Array:
        """The mean of `values` over all devices, `where` a mask is set. 0 if it is set nowhere."""
        total, count = self.total((values.astype(jnp.float32).sum(where=where), where.sum()))
        return jnp.divide(total, jnp.maximum(count, 1))

    def episode_statistics(
        self, episode: dict[str, Any], counts: dict[str, Array], ended: Array
    ) -> dict[str, Any]:
        """The statistics of the episodes that have `ended`, over all devices.

        Args:
            episode: The `return`, and the `metrics` by name. A metric of NaN is left out.
            counts: What `Env.metric_counts` gives. All arrays have the shape of `ended`.
            ended: bool.

        Returns:
            `episodes`, `return`, `metrics`, and the weight of each metric as `metric_counts`.
        """
        sums, weights = {}, {}
        for name, values in episode["metrics"].items():
            weight = jnp.where(ended & ~jnp.isnan(values), counts.get(name, 1), 0)
            weights[name] = weight.astype(jnp.float32).sum()
            sums[name] = (weight * values.astype(jnp.float32)).sum(where=weight > 0)
        sums, weights, episodes = self.total((sums, weights, ended.sum()))
        return {
            "episodes": episodes,
            "return": self.mean(episode["return"], ended),
            "metrics": {name: sums[name] / weights[name] for name in sums},
            "metric_counts": weights,
        }

    def descend(
        self,
        key: Array,
        learner: "Learner",
        samples: Any,
        loss: Callable[[Any, Any], tuple[Array, Array]],
        names: Sequence[str],
        remaining: Array,
        whole_worlds: bool = False,
    ) -> tuple["Learner", dict[str, Array]]:
        """Take gradient steps on shuffled minibatches, for some epochs.

        A minibatch leads with an axis M of samples. With memory, a sample is a whole sequence, and
        an axis of time comes first. Samples in which no agent is active cost no time. The number
        and the size of the minibatches do not depend on the devices, so `loss` may be given one in
        several parts.

        Args:
            key: A random key.
            learner: The weights and the optimizer's state.
            samples: A named tuple of arrays [T, worlds, N, ...], with `obs` and `active`. An array
                that tells only of the first step, such as the memory, has a T of 1.
            loss: `loss(weights, minibatch)` returns the loss and a vector of terms to log, both
                summed over the active agents.
            names: The names of those terms.
            remaining: The factor of the learning rate.
            whole_worlds: Whether a sample is all agents of a world, whose axis N follows M. With
                `neighbours` or `share = "none"` it always is.

        Returns:
            The next learner, and the mean of each term over the last epoch.
        """
        axis = 1 if self.settings.memory else 0  # of the samples
        whole_worlds = whole_worlds or self.settings.neighbours or self.settings.share == "none"
        merged = 2 if whole_worlds else 3
        pool = jax.tree.map(lambda leaf: lax.collapse(leaf, axis, merged), samples)
        others = tuple(other for other in range(pool.active.ndim) if other != axis)
        useful = pool.active.any(axis=others)
        count, steps_each = len(useful), pool.active.size // len(useful)
        size = -(-self.settings.minibatch_size // steps_each)
        # The useful samples of all devices are numbered through, and those are this device's.
        held = lax.all_gather(useful.sum(dtype=jnp.int32), DEVICE_AXIS)
        own, first = jnp.stack([held, held.cumsum() - held])[:, lax.axis_index(DEVICE_AXIS)]
        num_minibatches = -(-held.sum() // size)
        even = -(-size // len(self.devices))
        room = min(even + even // _SPARE, size, count)
        # A device that holds more than that of a minibatch takes several passes over it.
        num_passes = -(-held.max() // (jnp.maximum(num_minibatches, 1) * room))

        def epoch(learner: "Learner", key: Array) -> tuple["Learner", Array]:
            chance = jax.random.uniform(key, (count,), jnp.float32)
            useful_first = jnp.argsort(jnp.where(useful, chance, 2))

            def step(index: Array, carry: tuple["Learner", Array]) -> tuple["Learner", Array]:
                (weights, optimizer), sums = carry

                def one_pass(number: Array, so_far: Any) -> Any:
                    # Dealt out like cards, so that no minibatch is left with only a few.
                    deals = number * room + jnp.arange(room)
                    places = (index - first) % num_minibatches + num_minibatches * deals
                    chosen = *[slice(None)] * axis, useful_first[places]
                    minibatch = jax.tree.map(lambda leaf: leaf[chosen], pool)
                    active = minibatch.active & jnp.expand_dims(places < own, others)
                    new = jax.grad(loss, has_aux=True)(weights, minibatch._replace(active=active))
                    return jax.tree.map(jnp.add, so_far, (new, active.sum(dtype=jnp.int32)))

                blank = jax.tree.map(jnp.zeros_like, ((weights, sums), own))
                (gradient, terms), used = self.total(lax.fori_loop(0, num_passes, one_pass, blank))
                gradient = jax.tree.map(lambda leaf: leaf / used, gradient)
                change, optimizer = self.optimizer.update(gradient, optimizer, weights)
                weights = jax.tree.map(lambda old, by: old + remaining * by, weights, change)
                return learner._replace(weights=weights, optimizer=optimizer), sums + terms

            sums = jnp.zeros(len(names), jnp.float32)
            learner, sums = lax.fori_loop(0, num_minibatches, step, (learner, sums))
            return learner, sums

        learner, sums = lax.scan(epoch, learner, jax.random.split(key, self.settings.epochs))
        means = sums[-1] / jnp.maximum(self.total(pool.active.sum()), 1)
        if self.settings.normalize:
            moments = self._next_moments(learner.weights["moments"], samples)
            learner = learner._replace(weights=learner.weights | {"moments": moments})
        return learner, dict(zip(names, means, strict=True))

    @property
    def _num_indices(self) -> int:
        return self.env.num_agents if self.settings.agent_index else 0

    @property
    def _scale(self) -> Any:
        if self._kept_scale is not None:
            return np.array(self._kept_scale, np.float32)
        scale = feature_scale(self.env.observation_space)
        return np.pad(scale, (self._num_indices, 0), constant_values=1)

    def _next_moments(self, old: dict[str, Array], samples: Any) -> dict[str, Array]:
        shown = own_part(samples.obs), samples.active
        obs, active = jax.tree.map(lambda leaf: lax.collapse(leaf[::_MOMENTS_STRIDE], 0, 3), shown)
        x, counts = features(obs, self._scale), active.astype(jnp.float32)
        sums, count = self.total(({"mean": counts @ x, "square": counts @ x**2}, counts.sum()))
        rate = (count > 0) / jnp.minimum(old["count"] + 1, _MOMENTS_SPAN)
        new = {k: old[k] + rate * (sums[k] / jnp.maximum(count, 1) - old[k]) for k in sums}
        return new | {"count": old["count"] + (count > 0)}
