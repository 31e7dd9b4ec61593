"""Imitation of a policy or of a planner, on episodes that are made anew for each update.

To change the algorithm, copy this file, edit it, and give its class to `train` as `algorithm`.
"""

import functools
from typing import Annotated, Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array, lax
from msgspec import Meta

from jaxsim import Scenario, TimeStep, grid
from jaxsim.policies import Shielded
from jaxsim.train import networks, pathfinding
from jaxsim.train.algorithm import Algorithm, Count, Learner, Positive, Share

_LOSS_TERMS = ("cross_entropy", "accuracy")
_MOST_UNSOLVED = 128  # worlds in a row


class Settings(networks.NetworkSettings, frozen=True):
    expert: Any = None
    learner_share: Share = 0.0
    solve_iterations: Count = 5
    for_shield: bool = False
    temperature: Positive = 1.0
    worlds: Count = 64
    rollout_steps: Count = 32
    epochs: Annotated[int, Meta(ge=1, le=1000)] = 2
    minibatch_size: Count = 2048
    learning_rate: Positive = 1e-3
    max_grad_norm: Positive = 0.5
    hidden: Annotated[tuple[Count, ...], Meta(max_length=64)] = (128, 128)

    def __post_init__(self) -> None:
        if self.expert is None:
            raise ValueError('imitation needs an expert: a policy, or "solve"')


class _Plans(NamedTuple):
    """What the solver found for an update's worlds."""

    start: Any  # the states and time steps that it planned from
    positions: Any  # int32 [worlds, T, N, 2], and -1 in a world that was not solved
    actions: Any  # int32 [worlds, T, N]


class _Play(NamedTuple):
    state: Any
    ts: TimeStep
    expert: Any  # a policy's carry, or whether the world is still on its plan
    memory: Any  # the learner's
    paid: Array  # float32 [N]


class _Sample(NamedTuple):
    """One agent at one step."""

    obs: Any
    active: Array
    action_mask: Array
    label: Array


class _Pupil(struct.PyTreeNode):
    """The learner as a policy."""

    weights: Any
    algorithm: "Imitation" = struct.field(pytree_node=False)

    def init(self, key: Array, state: Any, params: Any) -> Any:
        return self.algorithm._blank_memory(state.used.shape)

    def score(self, key: Array, memory: Any, state: Any, ts: TimeStep, params: Any) -> Any:
        obs = self.algorithm.seen(ts.obs, ts.active)
        memory, logits = self.algorithm._logits(self.weights, memory, obs, ts.active)
        noise = jax.random.gumbel(key, logits.shape)
        return memory, networks.masked(logits, ts.action_mask) + noise

    def act(self, *args: Any) -> tuple[Any, Array]:
        memory, scores = self.score(*args)
        return memory, scores.argmax(axis=1).astype(jnp.int32)


class Imitation(Algorithm):
    """No world outlives its update, so a checkpoint holds nothing of the expert's."""

    settings_type = Settings

    def reset(self, key: Array, params: Any) -> None:
        """There are no worlds to keep. This only lets the expert refuse the task at once."""
        state, _ = self.env.reset(key, params)
        if self.settings.for_shield:
            pathfinding.rivals(self.env, state, jnp.zeros(self.env.num_agents, jnp.int32))
        if pathfinding.is_planner(self.settings.expert):
            pathfinding.problem_of(self.env, state)
        else:
            self.settings.expert.init(key, state, params)

    def prepare(self, key: Array, weights: Any, worlds: None, params: Any) -> _Plans | None:
        if not pathfinding.is_planner(self.settings.expert):
            return None
        # On one device, or each would pose all the problems.
        settings, weights = self.settings, jax.device_put(weights, self.devices[0])
        for attempt in range(-(-_MOST_UNSOLVED // settings.worlds)):
            drawn = jax.random.fold_in(key, attempt) if attempt else key
            start, scenarios = self._problems(drawn, weights, params)
            plan = pathfinding.plans_of(settings.expert, scenarios, settings.solve_iterations)
            if plan.solved.any():
                break
        else:
            cause = f"the expert had no plan in {_MOST_UNSOLVED} worlds in a row"
            raise ValueError(f"{cause}, so there is nothing to imitate. In one, {plan.reason[0]}")
        steps = settings.rollout_steps
        positions = plan.positions.take(range(steps), axis=1, mode="clip")
        positions[~plan.solved] = -1
        actions = np.pad(plan.actions, ((0, 0), (0, steps), (0, 0)))[:, :steps]
        return cast("_Plans", jax.device_put(_Plans(start, positions, actions), self.shardings[1]))

    @functools.partial(jax.jit, static_argnums=0)
    def _problems(self, key: Array, weights: Any, params: Any) -> tuple[Any, Scenario]:
        """Where the solver takes over in each world, also as a stack of scenarios."""
        settings, (reset_key, lead_key, length_key) = self.settings, jax.random.split(key, 3)
        reset = jax.vmap(self.env.reset, (0, None))
        start = reset(jax.random.split(reset_key, settings.worlds), params)
        if count := round(settings.learner_share * settings.worlds):
            length = jax.random.randint(length_key, (), 0, settings.rollout_steps) + 1
            lead = functools.partial(self._lead, weights, params, length)
            led = jax.vmap(lead)(
                jax.random.split(lead_key, count), *jax.tree.map(lambda x: x[:count], start)
            )
            start = jax.tree.map(lambda each, some: each.at[:count].set(some), start, led)
        return start, jax.vmap(lambda state: pathfinding.problem_of(self.env, state))(start[0])

    def _lead(
        self, weights: Any, params: Any, length: Array, key: Array, state: Any, ts: TimeStep
    ) -> Any:
        """One world's state and time step, after the learner has played `length` shielded steps."""
        pupil, (init_key, steps_key) = Shielded(_Pupil(weights, self)), jax.random.split(key)

        def step(index: Array, play: tuple[Any, Any]) -> tuple[Any, Any]:
            act_key, step_key = jax.random.split(jax.random.fold_in(steps_key, index))
            carry, (state, ts) = play
            carry, actions = pupil.act(act_key, carry, state, ts, params)
            return carry, self.env.step(step_key, state, actions, params)

        return lax.fori_loop(0, length, step, (pupil.init(init_key, state, params), (state, ts)))[1]

    def play(
        self, key: Array, weights: Any, worlds: _Plans | None, params: Any
    ) -> tuple[None, _Sample, dict[str, Any]]:
        """Samples [T, worlds, N], and the means of the episodes as they stand after them."""
        keys = jax.random.split(key, self.settings.worlds // len(self.devices))
        episodes = jax.vmap(self._episode, (0, None, 0, None), (0, 1))
        last, samples = episodes(keys, weights, worlds, params)
        team_return, everywhere = last.paid.sum(axis=1), jnp.ones(len(keys), bool)
        ended = {
            "return": team_return / jnp.maximum(last.state.used.sum(axis=1), 1),
            "metrics": {"team_return": team_return} | jax.vmap(self.env.metrics)(last.state),
        }
        counts = self.total({"episodes": everywhere.sum(), "agent_steps": samples.active.sum()})
        return None, samples, counts | jax.tree.map(lambda x: self.mean(x, everywhere), ended)

    def _episode(
        self, key: Array, weights: Any, plan: _Plans | None, params: Any
    ) -> tuple[_Play, _Sample]:
        """T steps of one world, from its reset or from the start of its plan. Samples [T, N]."""
        expert, share = self.settings.expert, self.settings.learner_share
        pupil, (reset_key, init_key, steps_key) = _Pupil(weights, self), jax.random.split(key, 3)

        def step(play: _Play, index: Array) -> tuple[_Play, _Sample]:
            keys = jax.random.split(jax.random.fold_in(steps_key, index), 4)
            label_key, own_key, driver_key, step_key = keys
            state, ts, carry, memory, paid = play
            if plan is None:
                carry, label = expert.act(label_key, carry, state, ts, params)
                actions = label = label.astype(jnp.int32)
                if share:
                    memory, own = pupil.act(own_key, memory, state, ts, params)
                    actions = jnp.where(jax.random.bernoulli(driver_key, share), own, label)
            else:
                # A delay or another rule for collisions can take a world off its plan.
                carry &= grid.same_cell(state.positions, plan.positions[index]).all(where=ts.active)
                actions = label = plan.actions[index]
            active = ts.active if plan is None else ts.active & carry
            mask = ts.action_mask
            if self.settings.for_shield:
                mask &= pathfinding.rivals(self.env, state, label)
            sample = _Sample(self.seen(ts.obs, active), active, mask, label)
            state, ts = self.env.step(step_key, state, actions, params)
            return _Play(state, ts, carry, memory, paid + ts.reward), sample

        state, ts = self.env.reset(reset_key, params) if plan is None else plan.start
        carry = expert.init(init_key, state, params) if plan is None else jnp.bool_(True)
        memory = pupil.init(init_key, state, params)
        first = _Play(state, ts, carry, memory, jnp.zeros_like(ts.reward))
        return lax.scan(step, first, jnp.arange(self.settings.rollout_steps))

    def learn(
        self, key: Array, learner: Learner, samples: _Sample, remaining: Array
    ) -> tuple[Learner, dict[str, Array]]:
        return self.descend(key, learner, samples, self.loss, _LOSS_TERMS, remaining)

    def loss(self, weights: Any, samples: _Sample) -> tuple[Array, Array]:
        """The loss and its terms, summed over the active agents of a minibatch."""
        obs, active, action_mask, label = samples
        _, logits = self._logits(weights, self._blank_memory(active.shape[1:]), obs, active)
        # These fit the expert, so the policy's own logits are theirs over the temperature.
        log_probs = networks.masked(self.settings.temperature * logits, action_mask)
        # The policy never takes a masked action, so such a label teaches it nothing.
        allowed = networks.of_action(action_mask, label) > 0
        cross_entropy = -networks.of_action(log_probs, label).sum(where=active & allowed)
        agreed = (log_probs.argmax(axis=-1) == label).sum(where=active)
        return cross_entropy, jnp.stack([cross_entropy, agreed])

    def _logits(self, weights: Any, memory: Any, obs: Any, active: Array) -> tuple[Any, Array]:
        """The next memory and the logits [..., A], for one step or for a sequence."""
        x = self.inputs(weights, obs, active.ndim)
        return self.actor.run(weights["actor"], x, memory, active)

    def _blank_memory(self, shape: tuple[int, ...]) -> Array | None:
        return jnp.zeros((*shape, self.settings.memory)) if self.settings.memory else None
