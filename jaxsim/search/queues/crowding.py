"""How many agents each branch of a floor holds, and how many it should."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxsim.search.queues.pockets import Pockets
from jaxsim.xla.indexing import scatter

_FULL = 256  # the fixed point of a share of the cells


class Crowding(NamedTuple):
    """The methods take the names of branches, int32 [N], and give [N]."""

    pockets: Pockets
    present: Array  # int32 [V]: the agents in each branch
    in_hall: Array  # int32 [V]: those of them that are in its hall
    share: Array  # int32 []: of the cells that are no bays, those taken by agents that find no bay

    @classmethod
    def of(cls, pockets: Pockets, walls: Array, cells: Array, active: Array) -> "Crowding":
        """With the `active` [N] agents on flat `cells` [N]."""
        agents, bays, free = (each.sum(dtype=jnp.int32) for each in (active, pockets.bays, ~walls))
        share = _FULL * jnp.maximum(agents - bays, 0) // jnp.maximum(free - bays, 1)
        branch, in_hall = pockets.branch[cells], active & (pockets.hall_ways[cells] > 0)
        present, in_halls = (count(walls.size, branch, each) for each in (active, in_hall))
        return cls(pockets, present, in_halls, share)

    def room(self, branches: Array) -> Array:
        """How many agents each takes: its bays, and its share of those who find no bay."""
        bays = self.pockets.bays[branches]
        return bays + (self.pockets.size[branches] - bays) * self.share // _FULL

    def is_crowded(self, branches: Array) -> Array:
        return self.present[branches] > self.room(branches)

    def has_full_hall(self, branches: Array) -> Array:
        return self.in_hall[branches] >= jnp.maximum(2 * self.pockets.bays[branches], 1)

    def can_drain(self, branches: Array) -> Array:
        """False for lanes that fork, if neither the next hall nor the middle holds their agents."""
        pockets = self.pockets
        outside = pockets.branch[pockets.mouth[branches]]
        forks = (pockets.bays[branches] > 1) & (pockets.hall_ways[pockets.end[branches]] == 0)
        spare = 2 * pockets.bays - self.present
        fit = self.present[branches] <= jnp.maximum(spare[outside], spare[pockets.region[branches]])
        return pockets.has_lane(branches) & (fit | ~forks)


def count(size: int, names: Array, values: Array) -> Array:
    """int32 [size]: the sum of the `values` under each of the `names`."""
    return scatter(jnp.zeros(size, jnp.int32), "add", names, values)
