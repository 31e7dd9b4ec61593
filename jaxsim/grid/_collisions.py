"""Who may move when agents want the same cells. Cells are flat indices into the map."""

import jax.numpy as jnp
from jax import Array, lax

from jaxsim._inputs import INT32_MAX
from jaxsim.grid._indexing import scatter, take

EXCLUSIVE_RULES = ("follow", "priority", "strict")  # no two agents ever share a cell
COLLISION_RULES = (*EXCLUSIVE_RULES, "none")

_NOBODY = INT32_MAX
# A link is the index of the agent waited for, or one of these verdicts.
_GOES, _STAYS = -1, -2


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
    if rule == "strict":
        demand = jnp.zeros(num_cells, jnp.int32)
        demand = scatter(demand, "add", cells, present)
        demand = scatter(demand, "add", targets, moving)
        return moving & (take(demand, targets) == 1)

    # Agents with nothing to write send a neutral value: dropping them would be a branch.
    agents = jnp.arange(len(cells), dtype=jnp.int32)
    board = jnp.full(num_cells, _NOBODY, jnp.int32)
    board = scatter(board, "min", cells, jnp.where(present, agents, _NOBODY))
    holder = take(board, targets)
    held = holder != _NOBODY
    if rule == "priority":
        moving &= take(ranks, jnp.where(held, holder, agents)) <= ranks

    # Claims are negative, so they overwrite the holders and one board serves both.
    claims = ranks - INT32_MAX - 1
    # An agent that stays writes back what it read, which also orders the read before this write.
    board = scatter(board, "min", targets, jnp.where(moving, claims, holder))
    moving &= take(board, targets) == claims
    return _follow_chains(jnp.where(moving, jnp.where(held, holder, _GOES), _STAYS)) != _STAYS


def _follow_chains(links: Array) -> Array:
    """Pass `_STAYS` back along every chain. Each round doubles its reach (pointer jumping).

    A round that stops nobody new is the last, so rotations, which never get a verdict, move.
    """
    agents = jnp.arange(len(links), dtype=jnp.int32)

    def jump(links: Array) -> Array:
        return take(links, jnp.where(links < 0, agents, links))

    def settle(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        jumped = jump(carry[0])
        return jumped, jnp.any((jumped == _STAYS) & (carry[0] != _STAYS))

    # Two agents that swap wait for each other. Cancelling them only now changes no result: whoever
    # lost a claim to one of them would have been stopped by the other.
    links = jump(links)
    # A second round settles the chains of most steps, and is cheaper outside the loop.
    links = jump(jnp.where(links == agents, _STAYS, links))
    return lax.while_loop(lambda carry: carry[1], settle, (links, jnp.any(links >= 0)))[0]
