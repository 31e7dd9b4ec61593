"""Who may move when agents want the same cells. Cells are flat indices into the map."""

import functools

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsim.grid.boards import BLANK, Board, with_board
from jaxsim.grid.queues import with_longest_queues
from jaxsim.inputs.values import INT32_MAX
from jaxsim.xla.indexing import take
from jaxsim.xla.loops import Pace, repeat
from jaxsim.xla.platforms import by_platform

EXCLUSIVE_RULES = ("follow", "priority", "strict", "queue")  # no two agents ever share a cell
COLLISION_RULES = (*EXCLUSIVE_RULES, "none")

_NOBODY = BLANK["min"]
# A link is the index of the agent waited for, or one of these verdicts.
_GOES, _STAYS = -1, -2
_MOST_ROUNDS_AHEAD = 10


def resolve_collisions(
    rule: str, cells: Array, targets: Array, present: Array, ranks: Array, num_cells: int
) -> Array:
    """bool [N]: the agents that move from `cells` [N] to `targets` [N].

    The lowest of the distinct, non-negative `ranks` [N] wins a contest. Agents that are not
    `present` [N] hold no cell.
    """
    moving = present & (targets != cells)
    if rule == "none":
        return moving
    board = functools.partial(with_board, num_cells=num_cells, num_agents=len(cells))
    if rule == "strict":
        return board(_uncontested, "add", cells, targets, present, moving)
    if rule == "queue":
        moving = with_longest_queues(cells, targets, present, moving, num_cells)
    claim = functools.partial(_claim, rule)
    links = board(claim, "min", cells, targets, present, moving, ranks)
    return by_platform(links, cpu=_follow_chains, accelerator=_follow_chains_ahead) != _STAYS


def _uncontested(
    board: Board, cells: Array, targets: Array, present: Array, moving: Array
) -> Array:
    """bool [N]: the movers whose target nobody holds and nobody else wants."""
    return moving & (board.put(cells, present).put(targets, moving).at(targets) == 1)


def _claim(
    rule: str,
    board: Board,
    cells: Array,
    targets: Array,
    present: Array,
    moving: Array,
    ranks: Array,
) -> Array:
    """Each agent's link [N], once every contested cell has one winner."""
    # Agents with nothing to write send a neutral value: dropping them would be a branch.
    agents = jnp.arange(len(cells), dtype=jnp.int32)
    board = board.put(cells, jnp.where(present, agents, _NOBODY))
    holder = board.at(targets)
    held = holder != _NOBODY
    if rule == "priority":
        moving &= take(ranks, jnp.where(held, holder, agents)) <= ranks

    # Claims are negative, so they overwrite the holders and one board serves both.
    claims = ranks - INT32_MAX - 1
    # An agent that stays writes back what it read, which also orders the read before this write.
    board = board.outdone().put(targets, jnp.where(moving, claims, holder))
    moving &= board.at(targets) == claims
    return jnp.where(moving, jnp.where(held, holder, _GOES), _STAYS)


def _follow_chains(links: Array, ahead: int = 2, to_the_end: bool = False) -> Array:
    """Pass `_STAYS` back along every chain. Each round doubles its reach (pointer jumping).

    A round that stops nobody new is the last, so rotations, which never get a verdict, move. The
    first rounds settle the chains of most steps, and are cheaper `ahead` of the loop. If they
    reach `to_the_end` of any chain, there is no loop.
    """
    agents = jnp.arange(len(links), dtype=links.dtype)

    def jump(links: Array) -> Array:
        return take(links, jnp.where(links < 0, agents, links).astype(jnp.int32))

    def one_round(links: Array) -> tuple[Array, Array]:
        jumped = jump(links)
        return jumped, jnp.any((jumped == _STAYS) & (links != _STAYS))

    # Two agents that swap wait for each other. Cancelling them only now changes no result: whoever
    # lost a claim to one of them would have been stopped by the other.
    links = jump(links)
    links = jnp.where(links == agents, _STAYS, links)
    for _ in range(ahead - 1):
        links = jump(links)
    return links if to_the_end else repeat(one_round, links, Pace(), going=jnp.any(links >= 0))


def _follow_chains_ahead(links: Array) -> Array:
    """An accelerator runs all the rounds that the longest chain could need, if those are few."""
    rounds = (len(links) - 1).bit_length()
    narrow = links.astype(np.min_scalar_type(-len(links)))
    few = rounds <= _MOST_ROUNDS_AHEAD
    ahead = rounds if few else _MOST_ROUNDS_AHEAD // 2
    return _follow_chains(narrow, ahead, to_the_end=few).astype(jnp.int32)
