"""Imitation of a policy or of a planner.

In each update the expert plays from a start, and the learner learns its actions. That start is a
new episode or, as in DAgger (Ross et al., 2011), the state to which the learner's own play has led.

To change the algorithm, copy this file, edit it, and give its class to `train` as `algorithm`.
"""

import dataclasses
import functools
from typing import Annotated, Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array, lax
from msgspec import Meta

from jaxsim import Scenario, TimeStep
from jaxsim.policies import Shielded
from jaxsim.train import networks, pathfinding
from jaxsim.train.algorithm import Algorithm, AlgorithmSettings, Count, Learner, Positive, Share
from jaxsim.train.samples import mirrored, with_kept

_LOSS_TERMS = ("cross_entropy", "accuracy")
_MOST_UNSOLVED = 128  # worlds in a row
_PLAYING_ON = 3  # an index that the three keys of an episode do not have


class Settings(AlgorithmSettings, frozen=True):
    expert: Any = None
    solve_iterations: Count = 5
    solve_round_size: Count = 32
    learner_share: Share = 0.0
    learner_steps: Annotated[int, Meta(ge=0, lt=2**31)] = 0
    team_sizes: tuple[Count, Count] | None = None
    reuse: Annotated[int, Meta(ge=1, le=1000)] = 1
    mirror: bool = False
    for_shield: bool = False
    temperature: Positive = 1.0

    def __post_init__(self) -> None:
        if self.expert is None:
            raise ValueError('imitation needs an expert: a policy, or "solve"')

    @property
    def learner_plays(self) -> bool:
        """Either key turns DAgger on. `_play_on` has the default of the other."""
        return bool(self.learner_share or self.learner_steps)


class _Plans(NamedTuple):
    """What the solver found for an update's worlds."""

    positions: Any  # int32 [worlds, T, N, 2 or 3], with any headings. -1 if it was not solved
    actions: Any  # int32 [worlds, T, N]


class _Worlds(NamedTuple):
    """Nothing of the expert's outlives its update, so a checkpoint holds no plans."""

    start: Any = None  # the states and time steps from which the expert takes over
    memory: Any = None  # the learner's there
    kept: Any = None  # earlier updates' samples, [worlds, reuse - 1, T, N, ...]
    plans: _Plans | None = None


class _Play(NamedTuple):
    state: Any
    ts: TimeStep
    expert: Any  # a policy's carry, or whether the world is still on its plan
    paid: Array  # float32 [N]


class _Sample(NamedTuple):
    """One agent at one step."""

    obs: Any
    active: Array
    action_mask: Array
    label: Array


class _Pupil(struct.PyTreeNode):
    """The learner as a policy, which begins with `memory`."""

    weights: Any
    memory: Any
    algorithm: "Imitation" = struct.field(pytree_node=False)

    def init(self, key: Array, state: Any, params: Any) -> Any:
        return self.memory

    def score(self, key: Array, memory: Any, state: Any, ts: TimeStep, params: Any) -> Any:
        obs = self.algorithm.seen_in(ts.obs, ts.active, state)
        return self.algorithm.choose(key, self.weights, memory, obs, state, ts.action_mask)[::2]

    def act(self, *args: Any) -> tuple[Any, Array]:
        memory, scores = self.score(*args)
        return memory, scores.argmax(axis=1).astype(jnp.int32)


class Imitation(Algorithm):
    """Lowers the cross-entropy to an expert's actions."""

    settings_type = Settings
    logged_play = "with the expert"

    def reset(self, key: Array, params: Any) -> _Worlds:
        settings, keys = self.settings, self._keys(key)
        state, ts = self._new_world(key, params)
        self._require_fit(key, state, ts, params)
        worlds = _Worlds()
        if settings.learner_plays:
            start = jax.vmap(self._new_world, (0, None))(keys, params)
            worlds = _Worlds(start, self._blank_memory(start[0].used.shape))
        if settings.reuse > 1:
            # They are all inactive, and so cost no time.
            like = self._sample(key, state, ts, ts.active, jnp.zeros(len(ts.active), jnp.int32))
            axes = len(keys), settings.reuse - 1, settings.rollout_steps
            kept = jax.tree.map(lambda leaf: jnp.zeros(axes + leaf.shape, leaf.dtype), like)
            worlds = worlds._replace(kept=kept)
        return worlds

    def _require_fit(self, key: Array, state: Any, ts: TimeStep, params: Any) -> None:
        """Let the expert and the settings refuse the task at once."""
        fewest, most = self.settings.team_sizes or (1, 1)
        if not fewest <= most <= self.env.num_agents:
            limit = f"up to the task's {self.env.num_agents}"
            raise ValueError(f"team_sizes is the fewest agents and then the most, {limit}")
        if self.settings.mirror:
            self.env.mirrored(ts.obs, False)
        if self.settings.for_shield:
            pathfinding.rivals(self.env, state, jnp.zeros(self.env.num_agents, jnp.int32))
        if pathfinding.is_planner(self.settings.expert):
            pathfinding.problem_of(self.env, state)
        else:
            self.settings.expert.init(key, state, params)

    def prepare(self, key: Array, weights: Any, worlds: _Worlds | None, params: Any) -> _Worlds:
        worlds = worlds or _Worlds()
        if not pathfinding.is_planner(self.settings.expert):
            return worlds
        settings = self.settings
        for attempt in range(-(-_MOST_UNSOLVED // settings.worlds)):
            if attempt or worlds.start is None:
                start = self._new_worlds(jax.random.fold_in(key, attempt), params)
                memory = jax.tree.map(jnp.zeros_like, worlds.memory)
                worlds = worlds._replace(start=start, memory=memory)
            scenarios, task = self._problems(worlds.start[0])
            on_goal = "vanish" if task.vanishes else "stay"
            effort = settings.solve_iterations, settings.solve_round_size
            plan = pathfinding.plans_of(settings.expert, scenarios, *effort, on_goal)
            if plan.solved.any():
                break
        else:
            cause = f"the expert had no plan in {_MOST_UNSOLVED} worlds in a row"
            raise ValueError(f"{cause}, so there is nothing to imitate. In one, {plan.reason[0]}")
        steps = settings.rollout_steps
        positions = _poses(np, plan.positions, plan.headings).take(range(steps), 1, mode="clip")
        positions[~plan.solved] = -1
        actions = np.pad(plan.actions, ((0, 0), (0, steps), (0, 0)))[:, :steps]
        worlds = worlds._replace(plans=_Plans(positions, actions))
        return cast("_Worlds", jax.device_put(worlds, self.shardings[1]))

    @functools.partial(jax.jit, static_argnums=0)
    def _problems(self, states: Any) -> tuple[Scenario, Any]:
        problem_of = functools.partial(pathfinding.problem_of, self.env)
        return jax.vmap(problem_of)(states), jax.vmap(self.env.briefing)(states)

    @functools.partial(jax.jit, static_argnums=0)
    def _new_worlds(self, key: Array, params: Any) -> Any:
        """The states and time steps of new episodes, for all devices."""
        keys = jax.random.split(key, self.settings.worlds)
        return jax.vmap(self._new_world, (0, None))(keys, params)

    def _new_world(self, key: Array, params: Any) -> Any:
        if self.settings.team_sizes:
            fewest, most = self.settings.team_sizes
            size = jax.random.randint(jax.random.fold_in(key, most), (), fewest, most + 1)
            params = dataclasses.replace(params, num_active=size)
        return self.env.reset(key, params)

    def play(
        self, key: Array, weights: Any, worlds: _Worlds | None, params: Any
    ) -> tuple[_Worlds, _Sample, dict[str, Any]]:
        """Samples [T, worlds, N], and the means of the episodes as they stand after them."""
        keys, (start, memory, kept, plans) = self._keys(key), worlds or _Worlds()
        episodes = jax.vmap(self._episode, (0, 0, 0, None), (0, 1))
        last, samples = episodes(keys, start, plans, params)
        team_return, everywhere = last.paid.sum(axis=1), jnp.ones(len(keys), bool)
        ended = {
            "return": team_return / jnp.maximum(last.state.used.sum(axis=1), 1),
            "metrics": {"team_return": team_return} | jax.vmap(self.env.metrics)(last.state),
        }
        counts = jax.vmap(self.env.metric_counts)(last.state)
        statistics = self.episode_statistics(ended, counts, everywhere)
        statistics["agent_steps"] = self.total(samples.active.sum())

        if kept is not None:
            samples, kept = with_kept(samples, kept)
        if not self.settings.learner_plays:
            return _Worlds(kept=kept), samples, statistics
        play_on = jax.vmap(self._play_on, (0, None, 0, 0, None))
        keys = jax.vmap(jax.random.fold_in, (0, None))(keys, _PLAYING_ON)
        memory, start = play_on(keys, weights, memory, start, params)
        return _Worlds(start, memory, kept), samples, statistics

    def _episode(
        self, key: Array, start: Any, plan: _Plans | None, params: Any
    ) -> tuple[_Play, _Sample]:
        """The expert's T steps of one world, from its `start` or from a reset. Samples [T, N]."""
        expert, (reset_key, init_key, steps_key) = self.settings.expert, jax.random.split(key, 3)

        def step(play: _Play, index: Array) -> tuple[_Play, _Sample]:
            label_key, step_key = jax.random.split(jax.random.fold_in(steps_key, index))
            state, ts, carry, paid = play
            if plan is None:
                carry, label = expert.act(label_key, carry, state, ts, params)
                label, active = label.astype(jnp.int32), ts.active
            else:
                # A delay or another rule for collisions can take a world off its plan.
                poses = _poses(jnp, state.positions, self.env.briefing(state).headings)
                carry &= (poses == plan.positions[index]).all(where=ts.active[:, None])
                label, active = plan.actions[index], ts.active & carry
            sample = self._sample(label_key, state, ts, active, label)
            state, ts = self.env.step(step_key, state, label, params)
            return _Play(state, ts, carry, paid + ts.reward), sample

        state, ts = start or self._new_world(reset_key, params)
        carry = expert.init(init_key, state, params) if plan is None else jnp.bool_(True)
        first = _Play(state, ts, carry, jnp.zeros_like(ts.reward))
        return lax.scan(step, first, jnp.arange(self.settings.rollout_steps))

    def _play_on(self, key: Array, weights: Any, memory: Any, start: Any, params: Any) -> Any:
        """One world's next memory and start: where the learner gets to, or else a new episode."""
        steps_key, reset_key, init_key, coin_key = jax.random.split(key, 4)
        settings, pupil = self.settings, _Pupil(weights, memory, self)
        player: Any = Shielded(pupil) if settings.for_shield else pupil

        def step(index: Array, play: tuple[Any, Any]) -> tuple[Any, Any]:
            act_key, step_key = jax.random.split(jax.random.fold_in(steps_key, index))
            carry, (state, ts) = play
            carry, actions = player.act(act_key, carry, state, ts, params)
            return carry, self.env.step(step_key, state, actions, params)

        steps = settings.learner_steps or -(-settings.rollout_steps // 4)
        first = player.init(init_key, start[0], params), start
        carry, start = lax.fori_loop(0, steps, step, first)
        led = carry.inner if settings.for_shield else carry, start
        new = self._blank_memory(start[0].used.shape), self._new_world(reset_key, params)
        goes_on = jax.random.bernoulli(coin_key, settings.learner_share or 1.0) & ~start[0].done
        return jax.tree.map(functools.partial(jnp.where, goes_on), led, new)

    def _sample(self, key: Array, state: Any, ts: TimeStep, active: Array, label: Array) -> _Sample:
        mask = ts.action_mask
        if self.settings.for_shield:
            mask &= pathfinding.rivals(self.env, state, label)
        obs = self.announced(key, self.seen_in(ts.obs, active, state), state, label)
        return _Sample(obs, active, mask, label)

    def learn(
        self, key: Array, learner: Learner, samples: _Sample, remaining: Array
    ) -> tuple[Learner, dict[str, Array]]:
        if self.settings.mirror:
            key, mirror_key = jax.random.split(key)
            obs, active, *choices = samples
            obs, mask, label = mirrored(mirror_key, self, obs, *choices)
            samples = _Sample(obs, active, mask, label)
        return self.descend(key, learner, samples, self.loss, _LOSS_TERMS, remaining)

    def loss(self, weights: Any, samples: _Sample) -> tuple[Array, Array]:
        """The loss and its terms, summed over the active agents of a minibatch."""
        obs, active, action_mask, label = samples
        x, memory = self.inputs(weights, obs, active.ndim), self._blank_memory(active.shape[1:])
        _, logits = self.actor.run(weights["actor"], x, memory, active)
        # These fit the expert, so the policy's own logits are theirs over the temperature.
        log_probs = networks.masked(self.settings.temperature * logits, action_mask)
        # The policy never takes a masked action, so such a label teaches it nothing.
        allowed = networks.of_action(action_mask, label) > 0
        cross_entropy = -networks.of_action(log_probs, label).sum(where=active & allowed)
        agreed = (log_probs.argmax(axis=-1) == label).sum(where=active)
        return cross_entropy, jnp.stack([cross_entropy, agreed])

    def _keys(self, key: Array) -> Array:
        """One for each of this device's worlds."""
        return jax.random.split(key, self.settings.worlds // len(self.devices))

    def _blank_memory(self, shape: tuple[int, ...]) -> Array | None:
        return jnp.zeros((*shape, self.settings.memory)) if self.settings.memory else None


def _poses(library: Any, positions: Any, headings: Any) -> Any:
    """`positions` [..., 2], with any `headings` [...] as a third column."""
    return (
        positions if headings is None else library.concat([positions, headings[..., None]], axis=-1)
    )
