"""Each kernel, in every platform's form, against a plain twin that shares no code with it."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import ndimage

from benchmarks.lowerings import lowered_for
from jaxsim import grid
from jaxsim.bits import bitmaps, fronts
from jaxsim.grid.boards import BLANK, with_board
from jaxsim.xla import groups
from jaxsim.xla.keys import fold_in, split
from jaxsim.xla.loops import Pace, settle
from jaxsim.xla.platforms import by_platform, by_platform_and_lanes
from jaxsim.xla.restart import restart_where
from tests.helpers import assert_same, pick


def maps(count, height, width):
    """Free cells, from nearly all to too few to connect."""
    densities = np.linspace(0.02, 0.45, count)[:, None, None]
    return np.random.default_rng(0).random((count, height, width)) > densities


def plain_distances(free, origin):
    distances, wave = np.full(free.shape, -1), np.zeros(free.shape, bool)
    wave[*origin] = free[*origin]
    while wave.any():
        distances[wave] = distances.max() + 1
        wave = ndimage.binary_dilation(wave) & free & (distances < 0)
    return distances


def test_each_platform_gets_its_own_form_and_its_lanes():
    def form(x):
        return by_platform_and_lanes(x, cpu=lambda x: x, accelerator=lambda lanes, x: x + lanes)

    zeros, mapped = jnp.zeros((2, 3), jnp.int32), jax.vmap(jax.vmap(form))
    assert mapped(zeros).max() == 0
    assert lowered_for("tpu", mapped)(zeros).min() == 6
    with jax.disable_jit():
        assert by_platform(2, cpu=jnp.negative, accelerator=jnp.negative) == -2


def test_settle_is_a_loop_in_each_lane(compiled):
    def halved(x, floor):
        def one_round(x):
            return jnp.maximum(x // 2, floor), x // 2 > floor

        return settle(one_round, x, Pace(ahead=2, per_test=3))

    starts, floors = np.array([0, 9, 2**30, 77], np.int32), np.array([0, 1, 5, 70], np.int32)
    assert_same(compiled(jax.vmap(halved))(starts, floors), floors)


@pytest.mark.parametrize("most", [1, 3, 7, 100])
def test_groups_are_a_map(compiled, most):
    items = np.arange(14, dtype=np.int32).reshape(7, 2)

    def mapped(scale, items):
        item_bytes = groups._fitting(1) // most
        return groups.map_in_groups(lambda a, x: {"y": a * x}, scale, items, item_bytes, most)

    assert_same(compiled(mapped)(np.int32(3), items), {"y": 3 * items})


@pytest.mark.parametrize("agents", [1, 4, 9, 65])
@pytest.mark.parametrize(("how", "merge"), [("min", np.minimum), ("add", np.add)])
def test_a_board_is_a_table(compiled, how, merge, agents):
    cells, values = np.random.default_rng(0).integers(0, agents + 1, (2, 3, agents), np.int32)
    table = np.full(agents + 1, BLANK[how], np.int32)
    merge.at(table, cells[:2], values[:2])

    def use(board, cells, values):
        return board.put(cells[0], values[0]).put(cells[1], values[1]).at(cells[2])

    read = compiled(
        functools.partial(with_board, use, how, num_cells=len(table), num_agents=agents)
    )
    assert_same(read(cells, values), table[cells[2]])


@pytest.mark.parametrize("share", [0, 0.05, 1])
def test_a_restart_is_a_select(compiled, share):
    rng = np.random.default_rng(0)
    mask, (inputs, old) = rng.random((3, 50)) < share, rng.integers(0, 99, (2, 3, 50, 2), np.int32)

    def restart(mask, inputs, old):
        return restart_where(mask, lambda x: -x, inputs, old)

    assert_same(
        compiled(jax.vmap(restart))(mask, inputs, old), np.where(mask[..., None], -inputs, old)
    )


@pytest.mark.parametrize("worlds", [(), (1,), (3, 50)])
def test_only_if_is_a_cond(compiled, worlds):
    values = np.random.default_rng(0).integers(1, 99, (*worlds, 2), np.int32)

    def scaled_if_odd(value, scale):
        return grid.only_if(value[0] % 2 == 1, jnp.multiply, value, scale)

    mapped = functools.reduce(lambda inner, _: jax.vmap(inner, (0, None)), worlds, scaled_if_odd)
    for each in values, values + 1:
        assert_same(
            compiled(mapped)(each, np.int32(2)), np.where(each[..., :1] % 2, 2 * each, each)
        )


def test_only_if_takes_a_count_and_refuses_other_shapes():
    assert grid.only_if(jnp.int32(2), jnp.add, jnp.int32(3), 4) == 7
    with pytest.raises(ValueError, match=r"must be a scalar, got shape \(2,\)"):
        grid.only_if(jnp.ones(2, bool), jnp.negative, jnp.ones(2))
    with pytest.raises(ValueError, match=r"float32\[2\] became float32\[1\]"):
        grid.only_if(True, lambda value: value[1:], jnp.ones(2))


def test_a_flood_is_a_connected_region(compiled):
    free, seed = maps(12, 21, 70), np.zeros((21, 70), bool)
    seed[10, 33] = True

    def flood(free):
        return bitmaps.unpack(bitmaps.flood(bitmaps.pack(seed & free), bitmaps.pack(free)), 70)

    assert_same(
        compiled(jax.vmap(flood))(free), np.stack([plain_distances(x, (10, 33)) >= 0 for x in free])
    )


@pytest.mark.parametrize("shape", [(150, 200), (1, 70), (33, 1)])
def test_a_front_is_a_breadth_first_search(compiled, shape, monkeypatch):
    monkeypatch.setattr(fronts, "MOST_WORDS_UNTILED", 0)
    free = maps(8, *shape)
    origins = np.random.default_rng(1).integers(0, shape, (8, 2), np.int32)
    origins[0], origins[1] = (0, 0), np.subtract(shape, 1)

    def search(free, origin):
        return [bitmaps.unpack(x, shape[1]) for x in fronts.flood_from(origin, bitmaps.pack(free))]

    found = compiled(jax.vmap(search))(free, origins)
    for number, distances in enumerate(map(plain_distances, free, origins)):
        assert_same(pick(found, number), [distances >= 0, (distances >= 0) & (distances & 2 > 0)])


@pytest.mark.parametrize("kind", ["threefry2x32", "rbg"])
def test_a_folded_key_is_the_one_that_jax_gives(kind):
    key, data = jax.random.key(2**31 + 7, impl=kind), np.array([0, 1, 12345, 2**32 - 1], np.uint32)
    both = (jax.jit(jax.vmap(fold, (None, 0)))(key, data) for fold in (fold_in, jax.random.fold_in))
    assert_same(*map(jax.random.key_data, both))


@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize("partitionable", [True, False])
def test_split_keys_are_those_that_jax_gives(count, partitionable):
    with jax.threefry_partitionable(partitionable):
        for key in jax.random.key(2**31 + 7), jax.random.key(1, impl="rbg"), jax.random.PRNGKey(2):
            both = split(key, count), jax.random.split(key, count)
            assert_same(*map(jax.random.key_data, both))
