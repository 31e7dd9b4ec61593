"""PIBT as a shield around any policy (Veerapaneni et al., ICAPS 2024)."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxsim.bits.random import Stream, bits, seed_of
from jaxsim.grid import Directions, same_cell
from jaxsim.grid.actions import NUM_ACTIONS, WAIT
from jaxsim.policies.lookahead import Lookahead
from jaxsim.policies.move_costs import moves_allowed_by
from jaxsim.policies.pibt import Pibt
from jaxsim.policies.steering import Steering
from jaxsim.policies.training_record import Training, training_of
from jaxsim.policy import Policy, as_policy
from jaxsim.search.distances.graph import cell_neighbours
from jaxsim.search.pibt.auction import opening_bids
from jaxsim.search.pibt.by_steps import BySteps
from jaxsim.search.pibt.planner import Planner
from jaxsim.search.pibt.preferences import preferring, scores_by_liking
from jaxsim.search.pibt.priorities import demote, one_in, random_priorities
from jaxsim.search.pibt.step import pibt_step
from jaxsim.search.pibt.surroundings import look_around
from jaxsim.search.queues.rule import Queues
from jaxsim.state import TimeStep
from jaxsim.task_base.arguments import as_actions, observation_options_of
from jaxsim.xla.indexing import pick

_MEAN_TERM = 16  # the mean number of steps for which an agent keeps its place in the priorities


class _Shield(NamedTuple):
    inner: Any  # the policy's own carry
    own: Planner | Array  # if agents turn or have no goals, just the priorities, int32 [N]
    queues: Queues | None


class Shielded(struct.PyTreeNode):
    """A policy whose wishes PIBT turns into moves with no conflict.

    An agent takes its best action, unless one of higher priority needs that cell or its own. It
    then takes the best that is left. The policy ranks its actions with a method `score`, which
    takes the arguments of `act` and returns `(carry, scores)`. Scores are numbers [N, A], and the
    highest is the best. A function `f(key, obs)` may return such scores too. If a policy only
    chooses actions, an agent's second choice is to stay, and the rest follow in a random order.

    Where agents have goals and need not turn, the shield also sets priorities and clears jams as
    `Pibt` does.

    Attributes:
        policy: A `Policy`, a checkpoint from `jaxsim.train.load_policy`, or a JAX function.
    """

    policy: Any

    def __post_init__(self) -> None:
        if isinstance(self.policy, str):
            raise ValueError(f"Shielded takes a policy and not a name, got {self.policy!r:.60}")
        # JAX rebuilds a pytree around placeholders too, which must pass.
        if callable(self.policy) or hasattr(self.policy, "act"):
            vars(self)["policy"] = as_policy(self.policy)

    @property
    def observation_options(self) -> dict[str, Any]:
        """The observation that the policy inside needs."""
        return observation_options_of(self.policy)

    @property
    def _training(self) -> Training | None:
        return training_of(self.policy)

    @property
    def _members(self) -> Any:
        return getattr(self.policy, "_members", ())

    def init(self, key: Array, state: Any, params: Any) -> _Shield:
        inner, seed = as_policy(self.policy).init(key, state, params), seed_of(key, Stream.SHIELD)
        world = Steering.of(state, params)
        world.require_standard_moves("a shield")
        if world.goals is None or world.turns:
            return _Shield(inner, random_priorities(seed, len(state.positions)), world.queues())
        guide = BySteps(Directions.create(state.walls, world.goals))
        return _Shield(inner, Planner.create(seed, guide, world.snapshot), world.queues())

    def act(
        self, key: Array, carry: _Shield, state: Any, ts: TimeStep, params: Any
    ) -> tuple[_Shield, Array]:
        world, queues = Steering.of(state, params).ruled_by(carry.queues, ts)
        moves, seed = world.standard_moves(ts), seed_of(key, Stream.SHIELD)
        chance = bits(seed, jnp.arange(moves.size).reshape(moves.shape))
        inner, wishes = _ask(self.policy, key, carry.inner, state, ts, params)
        scores = _as_scores(wishes, moves, chance)

        # A move is as good as the best of the allowed actions that make it.
        makes = (moves == jnp.arange(NUM_ACTIONS)[:, None, None]) & ts.action_mask.T
        offers = jnp.where(makes, scores, -jnp.inf)
        is_valid = _is_valid(wishes, ts.action_mask)
        can_move = (ts.active & is_valid) | (jnp.arange(NUM_ACTIONS)[:, None] == WAIT)
        mask = makes.any(axis=1) & can_move & moves_allowed_by(_costs_of(self.policy), world)
        liking = offers.max(axis=1)
        own, chosen = (
            carry.own.step(seed + 1, world.snapshot, mask, liking)
            if isinstance(carry.own, Planner)
            else _step_with_no_guide(seed + 1, carry.own, world, mask, liking)
        )
        actions = pick(offers.argmax(axis=1), chosen).astype(jnp.int32)
        return _Shield(inner, own, queues), jnp.where(is_valid, actions, -1)


def _is_valid(wishes: Array, action_mask: Array) -> Array:
    """bool [N]. An agent with no valid wish waits, and the shield does not hide why."""
    if wishes.ndim == 2:
        return ~jnp.isnan(wishes).all(axis=1, where=action_mask)
    return (wishes >= 0) & (wishes < action_mask.shape[1])


def _step_with_no_guide(
    seed: Array, priorities: Array, world: Steering, mask: Array, liking: Array
) -> tuple[Array, Array]:
    """New priorities and standard actions [N], from the `mask` and `liking` [5, N] of those."""
    resting = False if world.goals is None else same_cell(world.state.positions, world.goals)
    # Nothing tells who is stalled, so a few give way by chance.
    priorities = demote(priorities, resting | one_in(_MEAN_TERM, seed, len(priorities)))
    if world.ruling is not None:
        priorities = demote(demote(priorities, world.ruling.waiting), ~world.ruling.leaving)
        liking = liking.at[WAIT].set(jnp.where(world.ruling.waiting, jnp.inf, liking[WAIT]))
        mask = world.ruling.without_waits(mask)
    crowd = world.snapshot.crowd(priorities, mask)
    around = look_around(cell_neighbours(world.state.walls), lambda agents, _: 0 * agents, crowd)
    scores = scores_by_liking(around, liking)
    if world.ruling is not None:
        scores = preferring(world.ruling.restricted(around.allowed), scores)
    return priorities, pibt_step(crowd, around, scores, opening_bids(priorities))


def _costs_of(policy: Any) -> Any:
    """A planner's option `costs`, whose forbidden moves hold for its shield too."""
    if isinstance(policy, Shielded):
        return _costs_of(policy.policy)
    return policy.costs if isinstance(policy, Pibt | Lookahead) else None


def _ask(policy: Policy, *args: Any) -> tuple[Any, Array]:
    carry, wishes = getattr(policy, "score", policy.act)(*args)
    return carry, jnp.asarray(wishes)


def _as_scores(wishes: Array, moves: Array, chance: Array) -> Array:
    """Finite float32 [A, N], from scores [N, A] or actions [N]. `moves` and `chance` are [A, N]."""
    if wishes.ndim == 2:
        if wishes.T.shape != moves.shape:
            raise ValueError(f"scores must have shape {moves.T.shape}, got {wishes.shape}")
        return jnp.nan_to_num(wishes.T.astype(jnp.float32), nan=-jnp.inf)
    actions = jnp.arange(len(moves))[:, None]
    wanted = actions == as_actions(wishes, moves.shape[1:])
    return jnp.where(wanted, 2, jnp.where(actions == WAIT, 1, chance / 2.0**33)).astype(jnp.float32)
