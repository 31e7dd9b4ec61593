"""Keeps a worker under 3 GiB. JAX would hold on to every program that it has compiled."""

import ctypes
import gc
import sys

import jax
import psutil
import pytest

# The tests of one file share programs, so it is cheaper to forget between two files.
_MOST_BETWEEN_FILES, _MOST_WITHIN = 1.9 * 2**30, 2.4 * 2**30


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(item, nextitem):
    goes_on = nextitem is not None and nextitem.path == item.path
    if psutil.Process().memory_info().rss > (_MOST_WITHIN if goes_on else _MOST_BETWEEN_FILES):
        jax.clear_caches()
        gc.collect()
        if sys.platform == "linux":  # where freed memory otherwise stays with the process
            getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
