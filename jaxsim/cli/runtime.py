"""The JAX settings that the commands use. The library changes none unless it is asked to."""

import os

import jax

from jaxsim.runtime.devices import num_cores
from jaxsim.runtime.disk_cache import keep_compilations


def configure_jax() -> None:
    """Use every core and keep compilations, unless the user has chosen otherwise."""
    forced = "xla_force_host_platform_device_count" in os.environ.get("XLA_FLAGS", "")
    if "JAX_NUM_CPU_DEVICES" not in os.environ and not forced:
        # One CPU device keeps about one core busy.
        jax.config.update("jax_num_cpu_devices", num_cores())
    keep_compilations()
