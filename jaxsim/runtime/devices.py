"""Which devices and cores a job is spread over."""

import functools
import os
from typing import Any

import jax

from jaxsim.runtime.containers import core_limits

_quotas = functools.cache(core_limits)


def default_device() -> Any:
    """Where a call with NumPy arguments runs. `jax.default_device` changes it for one thread."""
    chosen = jax.default_device.value  # a device, the name of a platform, or None
    return jax.local_devices(backend=chosen)[0] if isinstance(chosen, str | None) else chosen


def runs_on_cpu() -> bool:
    """For host code. Traced code must not ask, since a trace may be lowered for any platform."""
    return bool(default_device().platform == "cpu")


def devices_for(count: int) -> list[Any]:
    """As many of this host's devices as share `count` worlds evenly."""
    devices: list[Any] = jax.local_devices(backend=default_device().platform)
    return devices[: max(n for n in range(1, len(devices) + 1) if count % n == 0)]


def num_cores() -> int:
    """The cores that this process may use, within its container's quota and the user's wish."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    wished = int(os.environ.get("JAX_NUM_CPU_DEVICES") or 0)
    return min(count for count in (cores or 1, wished, *_quotas()) if count > 0)
