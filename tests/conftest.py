import os

import jax
from hypothesis import HealthCheck, settings

jax.config.update("jax_num_cpu_devices", 4)
# Compiling is most of the suite's time, and the kernels' results do not depend on LLVM's effort.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
