import functools
import gc
import os

import gymnasium
import jax
import pytest
from hypothesis import HealthCheck, settings
from jaxlib import _jax

from benchmarks.lowerings import lowered_for
from jaxsim import registry
from jaxsim.runtime.disk_cache import trim_cache
from tests.memory import pytest_runtest_teardown  # noqa: F401

jax.config.update("jax_num_cpu_devices", 4)
# Compiling is most of the suite's time, and the kernels' results do not depend on LLVM's effort.
flags = "--xla_backend_optimization_level=0 --xla_cpu_parallel_codegen_split_count=1"
if jax.__version_info__ < (0, 11):
    flags += " --xla_cpu_use_fusion_emitters=false --xla_llvm_disable_expensive_passes=true"
os.environ.setdefault("XLA_FLAGS", flags)
# Tracing is the rest. It makes millions of objects that live on, and notes where each was made.
gc.set_threshold(1_000_000, 100, 100)
jax.config.update("jax_traceback_in_locations_limit", 0)
_jax.set_tracebacks_enabled(False)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config):
    """Workers share what they compile, and a second run compiles only what has changed."""
    folder = config.rootpath / "build" / "test-compilations"
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.02)
    if not hasattr(config, "workerinput"):
        trim_cache(folder, 2**30)


@pytest.fixture(params=["cpu", "cuda"])
def compiled(request):
    """Compiles a function in each platform's form."""
    return jax.jit if request.param == "cpu" else functools.partial(lowered_for, "cuda")


@pytest.fixture(autouse=True)
def _forget_registered_tasks():
    """Some tests list the registered tasks, and must not find those of other tests."""
    before = set(registry.registered_ids())
    yield
    for id in set(registry.registered_ids()) - before:
        del registry._tasks[id]
        gymnasium.registry.pop(f"jaxsim/{id}", None)
