"""The one place where a platform is chosen, which is when a program is lowered for it.

Tracing does not know where a program will run: the same trace may serve the CPU of a GPU host, or
be exported. So a traced program holds both forms of a piece, and its lowering keeps one.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar, cast

import jax
from jax.extend.core import Primitive, jaxpr_as_fun
from jax.interpreters import ad, batching, mlir

T = TypeVar("T")


def lower_by_platform(
    primitive: Primitive, cpu: Callable[..., Any], accelerator: Callable[..., Any]
) -> None:
    """Give `primitive` its two lowering rules. Whatever is no CPU counts as an accelerator."""
    mlir.register_lowering(primitive, accelerator)
    mlir.register_lowering(primitive, cpu, platform="cpu")


def is_partitioned(context: Any) -> bool:
    """Whether XLA itself shards the code being lowered. Inside a `shard_map` it does not."""
    return getattr(context.module_context.axis_context, "num_devices", 1) > 1


def by_platform(*args: Any, cpu: Callable[..., T], accelerator: Callable[..., T]) -> T:
    """`cpu(*args)` or `accelerator(*args)`, which must be equal. Neither may close over tracers.

    Unlike `lax.platform_dependent`, this traces the accelerator's form only if it is lowered. Those
    forms are unrolled, and tracing them would slow every compilation for a CPU.
    """
    return by_platform_and_lanes(*args, cpu=cpu, accelerator=lambda _, *args: accelerator(*args))


def by_platform_and_lanes(*args: Any, cpu: Callable[..., T], accelerator: Callable[..., T]) -> T:
    """As `by_platform`, but `accelerator` is first told how many lanes `vmap` has added."""
    leaves, structure = jax.tree.flatten(args)
    program, results = jax.make_jaxpr(cpu, return_shape=True)(*args)

    def flat(lanes: int, *leaves: Any) -> list[Any]:
        return jax.tree.leaves(accelerator(lanes, *jax.tree.unflatten(structure, leaves)))

    chosen = _chosen.bind(*leaves, cpu=program, accelerator=_Untraced(flat))
    return cast("T", jax.tree.unflatten(jax.tree.structure(results), chosen))


@dataclasses.dataclass(frozen=True)
class _Untraced:
    function: Callable[..., list[Any]]  # of the number of lanes, then of flat arrays

    def __repr__(self) -> str:
        return "untraced"  # so that equal programs print alike


def _eagerly(*leaves: Any, **forms: Any) -> Any:
    with jax.disable_jit(False):
        return jax.jit(lambda *leaves: _chosen.bind(*leaves, **forms))(*leaves)


def _with_more_lanes(leaves: Any, axes: Any, *, cpu: Any, accelerator: _Untraced) -> Any:
    size = next(x.shape[axis] for x, axis in zip(leaves, axes, strict=True) if axis is not None)

    def mapped(lanes: int, *leaves: Any) -> list[Any]:
        return jax.vmap(lambda *lane: accelerator.function(lanes * size, *lane), axes)(*leaves)

    program = jax.make_jaxpr(jax.vmap(jaxpr_as_fun(cpu), axes))(*leaves)
    results = _chosen.bind(*leaves, cpu=program, accelerator=_Untraced(mapped))
    return results, [0] * len(results)


def _with_tangents(leaves: Any, tangents: Any, *, cpu: Any, accelerator: _Untraced) -> Any:
    """The forms are equal, so the one that is traced already serves every platform."""
    return jax.jvp(jaxpr_as_fun(cpu), list(leaves), list(map(ad.instantiate_zeros, tangents)))


def _lower_for_cpu(context: Any, *leaves: Any, cpu: Any, accelerator: _Untraced) -> Any:
    return mlir.lower_fun(jaxpr_as_fun(cpu))(context, *leaves)


def _lower_for_accelerator(context: Any, *leaves: Any, cpu: Any, accelerator: _Untraced) -> Any:
    return mlir.lower_fun(lambda *leaves: accelerator.function(1, *leaves))(context, *leaves)


_chosen = Primitive("by_platform")
_chosen.multiple_results = True
# JAX 0.12 would ask for a rule to expand composite steps, such as `searchsorted`, inside the CPU's
# form. Lowering traces that form again, which expands them.
vars(_chosen)["is_high"] = lambda *_, **__: False
_chosen.def_impl(_eagerly)
_chosen.def_effectful_abstract_eval(lambda *_, cpu, accelerator: (cpu.out_avals, cpu.effects))
batching.primitive_batchers[_chosen] = _with_more_lanes
ad.primitive_jvps[_chosen] = _with_tangents
lower_by_platform(_chosen, _lower_for_cpu, _lower_for_accelerator)
