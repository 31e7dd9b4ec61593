import itertools

import jax
import numpy as np
import pytest

from jaxsim.xla.indexing import scatter, take

MERGES = {"min": np.minimum, "max": np.maximum, "add": np.add}


def plain(how, table, indices, values):
    if how == "get":
        return table[indices]
    merged = table.copy()
    MERGES[how].at(merged, indices, values)
    return merged


@pytest.mark.parametrize("how", ["get", *MERGES])
@pytest.mark.parametrize(
    ("outer", "inner"), list(itertools.product([(0, 0), (None, 0), (0, None)], repeat=2))
)
@pytest.mark.parametrize(("length", "shape"), [(7, (4, 5)), (4, (4,)), (1, (1,))])
def test_worlds_stay_apart_whichever_arrays_they_share(how, outer, inner, length, shape):
    rng = np.random.default_rng(0)

    def draw(which, high, *shape):
        leading = [n for n, axes in ((2, outer), (3, inner)) if axes[which] == 0]
        return rng.integers(0, high, (*leading, *shape), np.int32)

    def of_world(array, which, *world):
        return array[tuple(i for i, a in zip(world, (outer, inner), strict=True) if a[which] == 0)]

    def ours(table, pair):
        return take(table, pair[0]) if how == "get" else scatter(table, how, *pair)

    table, indices, values = draw(0, 99, length), draw(1, length, *shape), draw(1, 99, *shape)
    mapped = jax.vmap(jax.vmap(ours, inner), outer)
    for found in (mapped(table, (indices, values)), jax.jit(mapped)(table, (indices, values))):
        for world in np.ndindex(2, 3):
            own = of_world(table, 0, *world), *(of_world(a, 1, *world) for a in (indices, values))
            np.testing.assert_array_equal(found[world], plain(how, *own), strict=True)


def test_sharded_worlds_exchange_no_tables():
    mesh = jax.sharding.Mesh(np.array(jax.devices()), ("worlds",))
    tables = np.arange(32, dtype=np.int32).reshape(4, 8)
    arrays = jax.device_put((tables, tables[:, ::-1] % 8), jax.NamedSharding(mesh, jax.P("worlds")))
    compiled = jax.jit(jax.vmap(take)).lower(*arrays).compile()
    assert "all-" not in compiled.as_text()
    np.testing.assert_array_equal(compiled(*arrays), tables[:, ::-1])
