import os

import jax
from hypothesis import HealthCheck, settings

jax.config.update("jax_num_cpu_devices", 4)
# Compiling is most of the suite's time, and the kernels' results do not depend on LLVM's effort.
flags = "--xla_backend_optimization_level=0"
if jax.__version_info__ < (0, 11):
    flags += " --xla_cpu_use_fusion_emitters=false --xla_llvm_disable_expensive_passes=true"
os.environ.setdefault("XLA_FLAGS", flags)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
