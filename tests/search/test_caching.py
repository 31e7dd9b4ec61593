"""Numba's cache on disk."""

import importlib
import sys

import numba

from jaxsim.search.native import _Cache

SOURCE = """
from jaxsim.search.native import kept_on_disk

@kept_on_disk
def doubled(x):
    return 2 * x
"""


def test_a_damaged_or_full_cache_costs_only_time_and_old_entries_go(tmp_path, monkeypatch):
    def doubled(x):
        monkeypatch.delitem(sys.modules, "kept", raising=False)
        function = importlib.import_module("kept").doubled
        return function(x), sum(function.stats.cache_hits.values())

    (tmp_path / "kept.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    assert doubled(1) == (2, 0)
    for suffix, length in (".nbi", 0), (".nbc", 40):
        (entry,) = tmp_path.glob(f"*/*{suffix}")
        entry.write_bytes(entry.read_bytes()[:length])
        (old := entry.with_name(f"kept.doubled_older{suffix}")).touch()
        assert [doubled(2), doubled(2), old.exists()] == [(4, 0), (4, 1), False]

    entry.write_bytes(entry.read_bytes()[:512] + bytes(512) + entry.read_bytes()[1024:])
    assert [doubled(2), doubled(2)] == [(4, 0), (4, 1)]

    def full(*args):
        raise OSError("No space left on device")

    monkeypatch.setattr(_Cache, "_save_overload", full)
    assert doubled(1.5) == (3, 0)
    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", full)
    assert doubled(1) == (2, 0)
