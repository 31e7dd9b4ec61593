"""Who waits at a single lane, and who goes first.

1. Agents queue in a hall for the next lane on their way, the nearest first. The more are ahead of
   one, the further away it stays, which leaves room for those who come out.
2. The first goes in, unless it would have to pass someone there, or the pocket is crowded. One that
   meets another in the lane all the same, or finds the room behind it full, backs out.
3. Those who come out have the right of way. So has whoever must clear the mouth for the next. But
   they stay in their room while the hall outside is crowded and others can go in.
4. An idle agent leaves a lane, or a crowded room, that another needs, and is not pushed back in.

The rule drains lanes into halls. So it leaves alone the lanes that fork, as in a maze, where they
have no hall that can hold their agents.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim.bits.bitsets import highest_bit
from jaxsim.grid.actions import MOVES, NUM_ACTIONS, NUM_DIRECTIONS, UP, WAIT, goes_in
from jaxsim.scenarios.placement import as_positions
from jaxsim.search.queues.crowding import Crowding, count
from jaxsim.search.queues.pockets import BEYOND, Pockets
from jaxsim.xla.indexing import flat_cells, scatter, take
from jaxsim.xla.loops import Pace, settle
from jaxsim.xla.restart import only_if, restart_where

# Those who go through a lane in a row queue so many abreast, and one more while they may go. In
# single file, every delay would leave a gap in the row.
_ABREAST = 2


class Ruling(NamedTuple):
    goals: Array  # int32 [N, 2]: the agents' own, but a cell out of the way for those sent out
    sent_out: Array  # bool [N]: they are in the way, and must first get out of it
    waiting: Array  # bool [N]: they stay where they are, and make way for all others
    leaving: Array  # bool [N]: they have the right of way
    ways: Array  # int32 [N]: for some agents on mouths, the set of the directions to go in
    can_clear: Array  # bool [N]: they must get off a mouth, and their ways lead to empty cells

    def restricted(self, mask: Array) -> Array:
        """The standard moves that are left of `mask` [5, N]. It never takes an agent's last."""
        actions = jnp.arange(NUM_ACTIONS, dtype=jnp.int32)[:, None]
        moves = mask & goes_in(self.ways, actions)
        waits = mask & (actions == WAIT) & ~self.leaving
        return jnp.where(moves.any(axis=0), moves | waits, mask)

    def without_waits(self, mask: Array) -> Array:
        """`mask` less only such waits. In a full hall, PIBT needs other moves as last resorts."""
        return mask.at[WAIT].set(self.restricted(mask)[WAIT])


class Queues(NamedTuple):
    """The rule keeps nothing of an episode but its survey of the walls."""

    walls: Array  # bool [H, W]
    pockets: Pockets

    @classmethod
    def create(cls, walls: Array) -> "Queues":
        return cls(walls, Pockets.find(walls))

    def among(self, walls: Array) -> "Queues":
        has_changed = (walls != self.walls).any()
        return Queues(walls, restart_where(has_changed, Pockets.find, walls, self.pockets))

    def ruling(self, positions: Array, goals: Array, active: Array, idle: Array) -> Ruling:
        """For agents at `positions` [N, 2]. Those that are not `active` [N] play no part."""
        size, width = self.walls.size, self.walls.shape[1]
        cells, targets = (flat_cells(each, width).clip(0, size - 1) for each in (positions, goals))
        # Most steps need no more than this count of the agents that are in or bound for a pocket.
        here, there = (take(self.pockets.outermost, each) for each in (cells, targets))
        users = jnp.stack([active, active & (here != there)])
        counts = count(size + 1, jnp.stack([here, there]), users)[:size]
        nobody = jnp.zeros_like(active)
        unruled = Ruling(goals, nobody, nobody, nobody, jnp.zeros_like(cells), nobody)
        agents = cells, targets, active, active & ~idle
        # An idle agent may be on a mouth, and so in the way of a pocket's only user.
        return only_if(
            counts.max() + (active & idle).any() > 1, _rule, unruled, self, counts, agents
        )


def _rule(unruled: Ruling, queues: Queues, users: Array, agents: tuple[Array, ...]) -> Ruling:
    """`users` [V] are those of each outermost pocket. The agents' cells and goals [N] are flat."""
    (walls, pockets), (cells, goals, active, busy) = queues, agents
    size, width = walls.size, walls.shape[1]
    branch, in_hall = pockets.branch[cells], pockets.hall_ways[cells] > 0
    crowding = Crowding.of(pockets, walls, cells, active)
    trips = _Trips.of(pockets, cells, goals, busy)
    is_elsewhere = in_hall & ~trips.entering & ~trips.leaving
    is_ruled = active & (is_elsewhere | crowding.can_drain(pockets.branch[trips.lane]))
    trips = trips.only(is_ruled)

    needed = jnp.where(trips.entering, trips.lane, pockets.branch[goals])
    in_the_way = (count(size, needed, trips.busy)[branch] > 0) & pockets.has_lane(branch)
    sent_out = is_ruled & ~trips.busy & in_the_way & (~in_hall | crowding.is_crowded(branch))
    trips = trips._replace(busy=trips.busy | sent_out, leaving=trips.leaving | sent_out)
    backs_out = trips.must_back_out(pockets, cells, crowding.has_full_hall(trips.lane))
    trips = trips._replace(leaving=trips.leaving | backs_out)

    queue = _Queue.of(pockets, width, cells, trips, _space(crowding, branch, trips))
    clears = active & (queue.next_from > 0)
    ways_off, is_empty = _ways_off(walls, pockets, cells, active, queue.next_from)
    stays_out = jnp.where(~trips.busy & queue.is_awaited, pockets.hall_ways[cells], 0)
    ways = jnp.where(clears, ways_off, stays_out)

    is_shared = users.at[pockets.outermost[cells]].get(mode="fill", fill_value=0) > 1
    beside = cells + jnp.asarray(_offsets(width))[highest_bit(ways)]
    mouth = pockets.mouth[jnp.where(backs_out, trips.lane, branch)]
    way_out = as_positions(jnp.where(clears, beside, mouth), width)
    sent_out |= backs_out | (clears & ~trips.busy)
    return Ruling(
        goals=jnp.where(sent_out[:, None], way_out, unruled.goals),
        sent_out=sent_out,
        waiting=queue.waiting & ~clears,
        leaving=(trips.leaving & ~in_hall & is_shared) | clears,
        ways=ways,
        can_clear=clears & is_empty,
    )


def _space(crowding: Crowding, branch: Array, trips: "_Trips") -> Array:
    """int32 [N]: how many more may go where the lanes of agents in `branch` [N] lead them."""
    pockets, size = crowding.pockets, len(crowding.present)
    busy, outside = count(size, branch, trips.busy), pockets.branch[pockets.mouth[trips.lane]]
    inward = crowding.room(trips.lane) - busy[trips.lane]
    outward = crowding.room(outside) + pockets.bays[outside] // 2 - busy[outside]
    # Those who come out wait only for those who can go in, so both sides never wait at once.
    some_go_in = (inward > 0) & (count(size, trips.lane, trips.entering)[trips.lane] > 0)
    return jnp.where(trips.leaving, jnp.where(some_go_in, outward, BEYOND), inward)


def _ways_off(
    walls: Array, pockets: Pockets, cells: Array, active: Array, next_from: Array
) -> tuple[Array, Array]:
    """The best directions off a mouth, int32 [N], and whether they lead to empty cells, [N]."""
    is_taken = count(walls.size, cells, active)[cells[:, None] + _offsets(walls.shape[1])] > 0
    ways = pockets.hall_ways[cells]
    empty = ways & ~(is_taken << np.arange(NUM_DIRECTIONS)).sum(axis=1, dtype=jnp.int32)
    spares_next = ways & ~next_from
    return jnp.select([empty > 0, spares_next > 0], [empty, spares_next], ways), empty > 0


class _Trips(NamedTuple):
    """Each is [N]."""

    busy: Array  # bool: the agent has a goal within reach
    leaving: Array  # bool: its way leads outward along the lane of the pocket that it is in
    entering: Array  # bool: it is in a hall, and its way leads inward along `lane`
    lane: Array  # int32: for all others, the lane of the pocket that they are in
    stop: Array  # int32: the depth of its goal in `lane`, or `BEYOND`

    @classmethod
    def of(cls, pockets: Pockets, cells: Array, goals: Array, busy: Array) -> "_Trips":
        busy &= pockets.region[cells] == pockets.region[goals]
        here, there, stop = pockets.pocket[cells], pockets.pocket[goals], pockets.depth[goals]
        is_outside = pockets.has_lane(here) & ~pockets.hold(here, goals)
        leaving = busy & jnp.where(here == there, stop < pockets.depth[cells], is_outside)
        entering = busy & ~leaving & (here != there) & (pockets.hall_ways[cells] > 0)

        def one_hall_out(lane: Array) -> tuple[Array, Array]:
            mouth = pockets.mouth[lane]
            is_deeper = entering & (pockets.pocket[mouth] != here)
            return jnp.where(is_deeper, pockets.branch[mouth], lane), is_deeper.any()

        lane = settle(one_hall_out, jnp.where(entering, pockets.branch[goals], here), Pace(ahead=2))
        return cls(busy, leaving, entering, lane, jnp.where(lane == there, stop, BEYOND))

    def only(self, agents: Array) -> "_Trips":
        busy, leaving, entering = (
            each & agents for each in (self.busy, self.leaving, self.entering)
        )
        return self._replace(busy=busy, leaving=leaving, entering=entering)

    def must_back_out(self, pockets: Pockets, cells: Array, is_full: Array) -> Array:
        """bool [N]: who goes into a lane toward one that comes out, or a room that `is_full`."""
        depth = pockets.depth[cells]
        leavers = jnp.where(self.leaving & (depth < BEYOND), depth, 0)
        deepest = scatter(jnp.zeros_like(pockets.depth), "max", self.lane, leavers)
        inward = self.busy & ~self.leaving & (depth < BEYOND)
        return inward & ((depth < deepest[self.lane]) | (is_full & (self.stop == BEYOND)))


class _Queue(NamedTuple):
    """Each is [N]. Here a mouth may also be the cell at a lane's inner end."""

    waiting: Array  # bool
    is_awaited: Array  # bool: the agent is on a mouth that others queue for
    next_from: Array  # int32: the set of the directions in which one is ready to step on that

    @classmethod
    def of(
        cls, pockets: Pockets, width: int, cells: Array, trips: _Trips, space: Array
    ) -> "_Queue":
        """There is `space` [N] at the far end of each agent's lane."""
        size, leaving, hall_ways = len(pockets.pocket), trips.leaving, pockets.hall_ways[cells]
        queued = trips.entering | (leaving & (hall_ways > 0))
        stop = jnp.where(leaving, BEYOND, trips.stop)

        # Each lane has two queues: 2 * lane goes in, and 2 * lane + 1 comes out. An agent in the
        # lane shuts it to those who would meet it. One that stops there shuts it from that depth.
        goes_through = ~leaving & (stop == BEYOND)
        in_lane = trips.busy & (pockets.depth[cells] < BEYOND)
        shuts = jnp.where(in_lane, jnp.where(stop == BEYOND, 0, stop), BEYOND + 1)
        limits = jnp.full(2 * size, BEYOND + 1, jnp.int32)
        limits = scatter(limits, "min", 2 * trips.lane + goes_through, shuts)

        queue = 2 * trips.lane + leaving
        head = jnp.where(leaving, pockets.end[trips.lane], pockets.mouth[trips.lane])
        away = jnp.abs(head // width - cells // width) + jnp.abs(head % width - cells % width)
        ahead = _ranks(jnp.where(queued, queue, -1), away)
        one_by_one = stop < BEYOND
        has_space = ahead < jnp.where(one_by_one, jnp.minimum(space, 1), space)
        may_go = has_space & (stop < limits[queue])
        gap = ahead // jnp.where(one_by_one, 1, jnp.where(may_go, _ABREAST + 1, _ABREAST))
        waiting = queued & jnp.where(may_go, away < gap, away <= gap + 1)

        is_next = queued & may_go & (ahead == 0)
        sides = ((cells - head)[:, None] == _offsets(width)) << np.arange(NUM_DIRECTIONS)
        next_from = count(size, head, jnp.where(is_next & (away == 1), sides.sum(axis=1), 0))
        goes_in_now = is_next & (away == 0)  # two lanes may have one mouth
        is_awaited = count(size, head, queued)[cells] > 0
        return cls(waiting, is_awaited, jnp.where(goes_in_now, 0, next_from[cells]))


def _offsets(width: int) -> np.ndarray:
    """int32 [4]: what a move in each direction adds to a flat cell."""
    return np.asarray(MOVES[UP:NUM_ACTIONS] @ (width, 1), np.int32)


def _ranks(groups: Array, values: Array) -> Array:
    """int32 [N]: each agent's place in its group, by `values` [N] and then by its index."""
    places = jnp.arange(len(groups), dtype=jnp.int32)
    groups, _, agents = lax.sort((groups, values, places), num_keys=3)
    firsts = lax.cummax(jnp.where(groups != jnp.roll(groups, 1), places, 0))
    return scatter(jnp.zeros_like(places), "add", agents, places - firsts)
