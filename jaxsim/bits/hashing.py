"""Finding points in a list through a perfect hash table, with no probing and no map-sized array.

The listed points fall into buckets, and a bucket changes its salt until its members get slots that
no other point has. The table is sparse, so each round settles most of the buckets that are left.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsim.bits.bitsets import WORD_BITS
from jaxsim.bits.random import mix
from jaxsim.xla.indexing import IN_BOUNDS

_SLOTS_PER_BUCKET = 4


class _Table(NamedTuple):
    salts: Array  # uint32 [buckets]
    owners: Array  # int32 [slots]: the lowest index that hashes to each slot; any index if none
    has_clash: Array  # bool []: two different points share a slot


def find_by_hashing(points: Array, listed: Array) -> Array:
    """int32 [...]: the lowest index in `listed` [L, 2] of each of `points` [..., 2], or -1."""
    salts, owners, _ = _build(listed)
    slots = _slot_of(points, salts)
    rows, cols = (_read(listed[owners, axis], slots) for axis in (0, 1))
    return jnp.where((rows == points[..., 0]) & (cols == points[..., 1]), _read(owners, slots), -1)


def _build(listed: Array) -> _Table:
    count = len(listed)
    num_buckets = 2 << count.bit_length()
    num_slots = _SLOTS_PER_BUCKET * num_buckets
    indices = jnp.arange(count, dtype=jnp.int32)

    def try_salts(table: _Table) -> _Table:
        slots = _slot_of(listed, table.salts)
        owners = jnp.full(num_slots, count - 1, jnp.int32).at[slots].min(indices, **IN_BOUNDS)
        owner = listed[owners[slots]]
        evicted = ~((owner[..., 0] == listed[..., 0]) & (owner[..., 1] == listed[..., 1]))
        unsettled = jnp.zeros(num_buckets, bool).at[_bucket_of(listed, num_buckets)].max(evicted)
        salts = jnp.where(unsettled, mix(table.salts + 1), table.salts)
        return _Table(salts, owners, evicted.any())

    salts = mix(jnp.arange(1, num_buckets + 1, dtype=jnp.uint32))
    start = _Table(salts, jnp.zeros(num_slots, jnp.int32), jnp.bool_(True))
    return lax.while_loop(lambda table: table.has_clash, try_salts, start)


def _bucket_of(points: Array, num_buckets: int) -> Array:
    return _top_bits(mix(_folded(points, jnp.uint32(0))), num_buckets)


def _slot_of(points: Array, salts: Array) -> Array:
    """Multiply-shift hashing, whose multiplier is the bucket's salt, made odd."""
    salt = _read(salts, _bucket_of(points, len(salts)))
    return _top_bits(_folded(points, salt) * (salt | 1), _SLOTS_PER_BUCKET * len(salts))


def _folded(points: Array, salt: Array) -> Array:
    """uint32 [...]: one word for each of `points` [..., 2]."""
    return mix(points[..., 0].astype(jnp.uint32) ^ salt) + points[..., 1].astype(jnp.uint32)


def _top_bits(hashes: Array, size: int) -> Array:
    """int32: an index below `size`, which is a power of two."""
    index_bits = size.bit_length() - 1
    return (hashes >> (WORD_BITS - index_bits)).astype(jnp.int32)


def _read(table: Array, places: Array) -> Array:
    # Unlike `take`, this fuses. With a million points, fresh memory costs more than arithmetic.
    return table.at[places].get(**IN_BOUNDS)
