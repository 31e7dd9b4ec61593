"""Many runs of PIBT side by side, advanced a few steps at a time."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsim.bits.random import bits, mix
from jaxsim.grid.actions import WAIT, goes_in
from jaxsim.search.pibt.corridors import Roads
from jaxsim.search.pibt.preferences import score_actions
from jaxsim.search.pibt.priorities import demote
from jaxsim.search.pibt.step import pibt_step
from jaxsim.search.pibt.surroundings import Crowd, look_around
from jaxsim.search.pibt.swaps import plan_swaps
from jaxsim.search.solver.routes import closer
from jaxsim.xla.indexing import pick

STEPS_PER_PIECE = 16
_LATELY = 8  # steps


class Routing(NamedTuple):
    roads: Roads
    directions: Array  # uint32 [chunks, V, words]
    goals: Array  # int32 [N]
    present: Array  # bool [N]


class Progress(NamedTuple):
    """One run so far. The solver holds these as NumPy arrays with a leading axis of runs."""

    nodes: Any  # int32 [N]
    distances: Any  # int32 [N]: to the goal
    costs: Any  # int32 [N]: the time of the last arrival, or the present time
    priorities: Any  # int32 [N]
    time: Any  # int32 []
    seed: Any  # uint32 []
    unrest: Any  # int32 []: agents move at random this many times in 256


@jax.jit
def advance(routing: Routing, runs: Progress) -> tuple[Progress, Array]:
    """The runs a piece later, and their actions as int8 [runs, steps, N]."""
    return jax.vmap(_piece, (None, 0))(routing, runs)


def _piece(routing: Routing, run: Progress) -> tuple[Progress, Array]:
    wishes = functools.partial(closer, routing.directions)

    def step(run: Progress, _: None) -> tuple[Progress, Array]:
        seed = mix(run.seed + jnp.arange(2, dtype=jnp.uint32))
        resting = run.distances == 0
        chance = _random_bytes(seed[::-1], len(resting))
        crowd = Crowd(run.nodes, routing.goals, routing.present, demote(run.priorities, resting))
        # Agents that arrived only lately may be part of a jam. Those long at rest stay out of it.
        involved = (run.time - run.costs < _LATELY) & ~resting.all()
        around = look_around(routing.roads.neighbours, wishes, crowd)
        scores = score_actions(seed, around, restless=involved & (chance < run.unrest))
        swapping = plan_swaps(routing.roads, crowd, around, scores, scores)
        actions = pibt_step(crowd, around, *swapping)
        nodes = pick(around.cells, actions)
        distances = run.distances + jnp.where(goes_in(around.wishes, actions), -1, actions > WAIT)
        costs = jnp.where(resting & (distances == 0), run.costs, run.time + 1)
        after = Progress(
            nodes, distances, costs, crowd.priorities, run.time + 1, seed[0], run.unrest
        )
        return after, actions.astype(jnp.int8)

    return lax.scan(step, run, length=STEPS_PER_PIECE)


def _random_bytes(seed: Array, count: int) -> Array:
    """int32 [count], each from 0 to 255."""
    return (bits(seed, jnp.arange(count)) >> 24).astype(jnp.int32)
