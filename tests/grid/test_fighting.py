import jax
import numpy as np
import pytest

from jaxsim import grid
from jaxsim.bits.random import Stream, distinct_ranks, seed_of
from tests.helpers import key


def in_turn(order, cells, present, teams, aims, endurance):
    hit, killed, taken = np.zeros((3, len(cells)), int)
    holders = {tuple(cell): agent for agent, cell in enumerate(cells) if present[agent]}
    for agent in order:
        if present[agent] and taken[agent] < endurance[agent] and 1 <= aims[agent] <= 8:
            victim = holders.get(tuple(cells[agent] + grid.MOVES[aims[agent]]), agent)
            if teams[victim] != teams[agent] and taken[victim] < endurance[victim]:
                taken[victim] += 1
                hit[agent], killed[agent] = True, taken[victim] == endurance[victim]
    return hit, killed, taken, taken == endurance


@pytest.mark.parametrize("size", [(1, 1), (4, 5)])
def test_blows_equal_those_struck_one_at_a_time(compiled, size):
    rng, count, worlds = np.random.default_rng(0), size[0] * size[1], 300
    places = rng.permuted(np.tile(np.arange(count), (worlds, 1)), axis=1)
    cells, shape = np.stack(np.divmod(places, size[1]), axis=-1), places.shape
    numbers = (rng.integers(*ends, shape) for ends in [(0, 3), (-1, 10), (1, 3)])
    agents, keys = (cells, rng.random(shape) < 0.9, *numbers), jax.random.split(key(), worlds)

    def fight(key, *agents):
        return grid.blows(key, *agents, size), distinct_ranks(seed_of(key, Stream.BLOWS), count)

    blows, ranks = compiled(jax.vmap(fight))(keys, *agents)
    expected = [in_turn(*world) for world in zip(np.argsort(ranks), *agents, strict=True)]
    np.testing.assert_array_equal(np.stack(blows, axis=1), expected)


def test_each_of_a_ring_of_attackers_is_as_likely_to_kill():
    back = [grid.MOVES.tolist().index(list(-step)) for step in grid.MOVES]
    agents = 1 + grid.MOVES, np.ones(9, bool), np.arange(9) > 0, np.array(back), np.full(9, 3)
    fight = jax.jit(jax.vmap(lambda key: grid.blows(key, *agents, (3, 3)).killed))
    shares = np.mean(fight(jax.random.split(key(), 8000)), axis=0)
    np.testing.assert_allclose(shares, [0] + [1 / 8] * 8, atol=0.015)
