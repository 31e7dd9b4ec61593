"""How much memory there is, and refusals of what cannot fit in it."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import psutil

from jaxsim.inputs.values import is_traced
from jaxsim.runtime.containers import memory_limits
from jaxsim.runtime.devices import default_device

Devices = Sequence[Any] | None  # None stands for the default device

# Looking a program's plan up takes longer than a small reset, so it is done once.
_fitting: set[int] = set()
_plans: dict[bytes, int] = {}  # by the program's fingerprint


def available_memory(devices: Devices = None) -> int:
    """The bytes of all `devices`. CPU devices share those of their host, or of its container."""
    devices = devices or [default_device()]
    stats = jax.local_devices(backend=devices[0].platform)[0].memory_stats()
    if stats and "bytes_limit" in stats:
        return int(stats["bytes_limit"]) * len(devices)
    return host_memory() * len({device.process_index for device in devices})


@functools.cache
def host_memory() -> int:
    return min([int(psutil.virtual_memory().total), *memory_limits()])


def require_memory(what: str, num_bytes: int, devices: Devices = None, host: bool = False) -> None:
    if num_bytes > (available := host_memory() if host else available_memory(devices)):
        raise ValueError(
            f"{what} would need at least {num_bytes / 2**30:,.1f} GiB of memory, "
            f"and there are {available / 2**30:,.1f} GiB"
        )


def planned_bytes(compiled: Any, devices: Devices = None) -> int:
    """What XLA will allocate for a compiled program on all `devices`, scratch space included."""
    program = compiled.runtime_executable().fingerprint
    if not program or program not in _plans:
        if (plan := compiled.memory_analysis()) is None:  # a backend need not say
            return 0
        held = plan.argument_size_in_bytes + plan.output_size_in_bytes - plan.alias_size_in_bytes
        _plans[program] = int(held + plan.temp_size_in_bytes)
    return _plans[program] * len(devices or [None])


def require_fit(what: str, devices: Devices, jitted: Any, *args: Any) -> None:
    """Refuse the call `jitted(*args)` if it cannot fit. That call then reuses the compilation.

    Inside a caller's `jit` nothing is known, since XLA may drop most of what the call computes.
    """
    leaves, tree = jax.tree.flatten(args)
    if not is_traced(leaves) and not jax.config.values["jax_disable_jit"]:
        program = hash((jitted, tree, *(getattr(leaf, "shape", leaf) for leaf in leaves)))
        if program not in _fitting:
            require_memory(what, planned_bytes(jitted.lower(*args).compile(), devices), devices)
            _fitting.add(program)


def call_if_it_fits(what: str, devices: Devices, jitted: Any, *args: Any) -> Any:
    require_fit(what, devices, jitted, *args)
    return jitted(*args)
