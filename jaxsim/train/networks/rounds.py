"""The order in which the agents of one world choose their actions within a step.

The order depends only on a key, the state and the choices so far. So it can be worked out again
for an expert's actions, and the product of the agents' probabilities is that of the joint action.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim.briefing import Briefing
from jaxsim.grid import same_cell
from jaxsim.grid.nearby import offsets_within
from jaxsim.train.networks.actor_critic import Network

_SILENT = -1
_RESTING_SHARE = 4  # resting agents choose in the last quarter of the rounds


def actor_scores(
    key: Array,
    actor: Network,
    weights: Any,
    x: Any,
    memory: Any,
    active: Array,
    rounds: int,
    env: Any,
    state: Any,
    scores_of: Callable[[Array], Array],
) -> tuple[Any, Array | None, Array]:
    """The next memory, what each agent heard, and the `scores_of` the actor's outputs [N, A].

    With one round nothing is heard, and neither `env` nor `state` is read.
    """
    if rounds == 1:
        memory, outputs = actor.run(weights, x, memory, active)
        return memory, None, scores_of(outputs)
    memory, mind = actor._mind(weights, x, memory, active)

    def score(heard: Array) -> Array:
        return scores_of(actor._reply(weights, mind, x._replace(heard=heard)))

    rules = x.neighbours, env.briefing(state), actor.neighbours, rounds
    return memory, *choose_in_rounds(key, state, *rules, score)


def choose_in_rounds(
    key: Array,
    state: Any,
    neighbours: Array,
    task: Briefing,
    radius: int,
    rounds: int,
    score: Callable[[Array], Array],
) -> tuple[Array, Array]:
    """What each agent heard before it chose, int32 [N, K], and its scores then, [N, A].

    `score(heard)` gives all agents' scores, and each chooses the action with its highest.
    """
    # The same key may have drawn the scores' noise.
    luck = jax.random.uniform(jax.random.fold_in(key, 1), state.active.shape)
    rests = _is_resting(state, task)

    def around(values: Array, empty: int) -> Array:
        return jnp.append(values, jnp.asarray(empty, values.dtype))[neighbours]

    def one_round(index: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        chosen, had_heard, had_scores = carry
        heard, is_open = around(chosen, _SILENT), chosen == _SILENT
        # An agent whose cell is wanted answers first. One that rests waits to hear if it is.
        is_pushed = _is_pushed(heard, task, radius)
        is_ready = is_open & (is_pushed | ~rests | (index >= rounds - rounds // _RESTING_SHARE))
        rank = jnp.where(is_ready, luck + is_pushed, -1)
        is_first = is_ready & (rank >= around(rank, -1).max(axis=1))
        goes = is_first | (is_open & (index == rounds - 1))
        scores = score(heard)
        chosen = jnp.where(goes, scores.argmax(axis=1).astype(jnp.int32), chosen)
        heard = jnp.where(goes[:, None], heard, had_heard)
        return chosen, heard, jnp.where(goes[:, None], scores, had_scores)

    silence = jnp.full_like(neighbours, _SILENT)
    blank = jax.eval_shape(score, silence)
    # Inactive agents take action 0, which their neighbours know from the start.
    chosen = jnp.where(state.active, _SILENT, 0).astype(jnp.int32)
    first = chosen, silence, jnp.zeros(blank.shape, blank.dtype)
    _, heard, scores = lax.fori_loop(0, rounds, one_round, first)
    return heard, scores


def _is_resting(state: Any, task: Briefing) -> Array:
    """bool [N]"""
    rests = jnp.zeros_like(state.active) if task.idle is None else task.idle
    return rests if task.goals is None else rests | same_cell(state.positions, task.goals)


def _is_pushed(heard: Array, task: Briefing, radius: int) -> Array:
    """bool [N]: whether a neighbour has chosen to move onto the agent's cell."""
    pushed = jnp.zeros(len(heard), bool)
    if task.moves is not None:
        leads_here = ~(offsets_within(radius)[:, None] + np.array(task.moves)).any(axis=2)
        for slot, action in np.argwhere(leads_here).tolist():
            pushed |= heard[:, slot] == action
    return pushed
