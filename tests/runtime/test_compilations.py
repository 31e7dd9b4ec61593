"""The compiled programs that JAX keeps are bounded, and a damaged one is replaced."""

import os
import subprocess
import sys

import jax
import pytest

import jaxsim
from jaxsim.runtime import compilations
from jaxsim.runtime.disk_cache import trim_cache

# In a process of its own, since it changes JAX's settings and empties its caches.
PROGRAM = """
import pathlib, sys, warnings
import jax, numpy as np, platformdirs
import jaxsim
from jaxsim.runtime import compilations

folder = pathlib.Path(sys.argv[1])
platformdirs.user_cache_path = lambda name: folder
jax.jit(lambda x: x + 1)(np.ones(1))  # JAX has now looked for a cache, and found none
usual = warnings.showwarning
jaxsim.keep_compilations()
jaxsim.keep_compilations()
assert warnings.showwarning._others is usual
double = jax.jit(lambda x: 2 * x)

compilations._MOST_PROGRAMS, counts = 2, []
for size in compilations.releasing_compilations([1, 1, 2, 3, 4, 5]):
    double(np.ones(size))
    counts.append(compilations._num_programs())
assert counts == [1, 1, 2, 3, 1, 2], counts

def cut_and_compile_twice():
    for path in folder.iterdir():
        path.write_bytes(path.read_bytes()[:10])
    for _ in range(2):
        jax.clear_caches()
        assert double(np.ones(1)).item() == 2
    return [path.stat().st_size > 10 for path in folder.iterdir()]

assert cut_and_compile_twice() == [True]
warnings.warn("another warning")

platformdirs.user_cache_path = lambda name: folder / "unused"
jaxsim.keep_compilations()
assert cut_and_compile_twice() == [False]
"""


def test_programs_are_released_and_a_cut_entry_heals_unless_the_folder_is_the_users(tmp_path):
    environment = os.environ | {"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    environment |= {"JAX_ENABLE_COMPILATION_CACHE": "true", "JAX_NUM_CPU_DEVICES": "1"}
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    command = sys.executable, "-c", PROGRAM, tmp_path
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    *_, other, advice = result.stderr.splitlines()
    assert "another warning" in other
    assert advice.endswith(f"Delete the folder {tmp_path}")
    assert "Error reading" not in result.stderr


def test_the_entries_that_were_last_used_stay(tmp_path):
    times = {"old-cache": (1, 1), "read-cache": (9, 0), "new-cache": (0, 5), "notes": (0, 0)}
    for name, (read, written) in times.items():
        (tmp_path / name).write_bytes(bytes(10))
        os.utime(tmp_path / name, (read, written))
    trim_cache(tmp_path, 25)
    assert {path.name for path in tmp_path.iterdir()} == times.keys() - {"old-cache"}


@pytest.mark.skipif(not compilations._MAPPINGS.exists(), reason="the limit is Linux's")
def test_calls_in_a_loop_release_their_programs_before_the_mappings_run_out(monkeypatch):
    env, params = jaxsim.make("Pathfinding-v0", size=2, num_agents=1, observation="none")
    released = []
    monkeypatch.setattr(compilations, "_release", lambda: released.append(True))
    for limit in (10**6, 0):
        monkeypatch.setattr(compilations, "_MOST_MAPPINGS", limit)
        compilations._is_crowded.cache_clear()
        jaxsim.collect(jax.random.key(0), jaxsim.Batch(env, 1), "random", params, 1)
        assert len(released) == (limit == 0)
    compilations._is_crowded.cache_clear()
