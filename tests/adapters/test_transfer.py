import copy

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxsim.adapters.transfer import fetch, pack, unpack

TREE = {
    "done": np.array([True, False, True]),
    "empty": np.zeros((3, 0), np.uint8),
    "half": np.array([[-2], [300]], np.int16),
    "large": np.arange(20_000, dtype=np.int32).reshape(4, -1),
    "obs": np.array([[-0.0, np.inf, 0.1]], np.float32),
    "outcome": np.array([-1, 0, 5], np.int8),
    "scalar": np.array(-7, np.int32),
}


@pytest.mark.parametrize("names", [TREE, ["large"], ["empty"], ["scalar"], []])
def test_outputs_arrive_whole_and_writable(names):
    tree = {name: TREE[name] for name in names}
    packed = jax.jit(pack)(tree)
    assert len(jax.tree.leaves(packed)) == 1 + ("large" in names)
    unpacked, arrived = unpack(packed), fetch(packed)
    del packed
    assert unpacked.keys() == arrived.keys() == tree.keys()
    for name, array in tree.items():
        np.testing.assert_array_equal(unpacked[name], array, strict=True)
        np.testing.assert_array_equal(arrived[name], array, strict=True)
        assert arrived[name].flags.writeable
        assert arrived[name].flags.aligned


def test_keys_and_weak_types_come_back_as_they_were():
    tree = jax.random.key(3), jnp.asarray(1.5), 2, jnp.ones(2, jnp.bfloat16), jnp.int8(1)
    back = jax.jit(unpack)(pack(tree))
    assert [jax.typeof(leaf) for leaf in back] == [jax.typeof(leaf) for leaf in tree]
    assert all(jax.tree.leaves(jax.tree.map(jnp.array_equal, back, tree)))


def test_equal_layouts_are_one_object_even_in_a_copy():
    first, second = (pack(jax.device_put(TREE)) for _ in range(2))
    assert first.layout is second.layout is copy.deepcopy(first).layout
