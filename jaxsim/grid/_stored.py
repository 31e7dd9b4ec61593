"""A hint to compute an array once and keep it in memory.

XLA's CPU backend would fuse the arithmetic into each lookup that uses it. There it is repeated, one
element at a time and with unpredictable branches, which doubles the time of a step.
"""

from typing import Any

import jax
from jax import Array, lax
from jax.experimental.layout import Layout, with_layout_constraint
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir

# A primitive, so that the platform decides at lowering and the traced step is the same everywhere.
_stored = Primitive("stored")
_stored.def_impl(lambda array: array)
_stored.def_abstract_eval(lambda array: array)
batching.primitive_batchers[_stored] = lambda arrays, axes: (stored(arrays[0]), axes[0])


def stored(array: Array) -> Array:
    """`array` itself. It has no gradient. Accelerators get no hint."""
    same: Array = _stored.bind(array)
    return same


def is_partitioned(context: Any) -> bool:
    """Whether XLA itself shards the code being lowered. Inside a `shard_map` it does not."""
    return getattr(context.module_context.axis_context, "num_devices", 1) > 1


def _pin_layout(array: Array) -> Any:
    return with_layout_constraint(array, Layout(tuple(range(array.ndim))))


def _lower_for_cpu(context: Any, array: Any) -> Any:
    # JAX 0.10 drops barriers before it fuses. It does not fuse across a layout constraint, but
    # can neither export nor shard one.
    exporting = context.module_context.lowering_parameters.for_export
    pins = jax.__version_info__ < (0, 11) and not exporting and not is_partitioned(context)
    fence = _pin_layout if pins else lax.optimization_barrier
    return mlir.lower_fun(fence, multiple_results=False)(context, array)


mlir.register_lowering(_stored, lambda context, array: [array])
mlir.register_lowering(_stored, _lower_for_cpu, platform="cpu")
