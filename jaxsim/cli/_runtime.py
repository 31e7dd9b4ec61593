"""The JAX settings that the commands use. The library itself changes none."""

import os

import jax
import platformdirs


def configure_jax() -> None:
    """Use every core and keep compilations, unless the user has chosen otherwise."""
    forced = "xla_force_host_platform_device_count" in os.environ.get("XLA_FLAGS", "")
    if "JAX_NUM_CPU_DEVICES" not in os.environ and not forced:
        # One CPU device keeps about one core busy.
        pinned = hasattr(os, "sched_getaffinity")
        cores = len(os.sched_getaffinity(0)) if pinned else os.cpu_count() or 1
        jax.config.update("jax_num_cpu_devices", cores)
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("jaxsim-grid"))
    if "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS" not in os.environ:
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
