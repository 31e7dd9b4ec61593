"""A hint to compute an array once and keep it in memory.

XLA's CPU backend would fuse the arithmetic into each lookup that uses it. There it is repeated, one
element at a time and with unpredictable branches, which doubles the time of a step.
"""

from typing import Any

import jax
from jax import Array, lax
from jax.experimental.layout import Layout, with_layout_constraint
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from jaxsim.xla.platforms import by_platform, is_partitioned, lower_by_platform

# A primitive, so that the platform decides at lowering and the traced step is the same everywhere.
_stored = Primitive("stored")
_stored.def_impl(lambda array: array)
_stored.def_abstract_eval(lambda array: array)
batching.primitive_batchers[_stored] = lambda arrays, axes: (stored(arrays[0]), axes[0])
ad.deflinear2(_stored, lambda cotangent, _: [cotangent])


def stored(array: Array) -> Array:
    """`array` itself. Accelerators get no hint."""
    same: Array = _stored.bind(array)
    return same


def stage(array: Array) -> Array:
    """`stored`, on every platform. For a wave whose cells are each read by several of the next."""
    return by_platform(array, cpu=stored, accelerator=lax.optimization_barrier)


def _pin_layout(array: Array) -> Any:
    return with_layout_constraint(array, Layout(tuple(range(array.ndim))))


def _lower_for_cpu(context: Any, array: Any) -> Any:
    # JAX 0.10 drops barriers before it fuses. It does not fuse across a layout constraint, but
    # can neither export nor shard one.
    exporting = context.module_context.lowering_parameters.for_export
    pins = jax.__version_info__ < (0, 11) and not exporting and not is_partitioned(context)
    fence = _pin_layout if pins else lax.optimization_barrier
    return mlir.lower_fun(fence, multiple_results=False)(context, array)


lower_by_platform(_stored, _lower_for_cpu, accelerator=lambda context, array: [array])
