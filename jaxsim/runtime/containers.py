"""The limits of this process's Linux control groups and their parents, in version 1 or 2."""

import os
from collections.abc import Iterator
from pathlib import Path


def memory_limits(root: Path = Path("/")) -> list[int]:
    """In bytes."""
    found = _read(root, "memory", ["memory.limit_in_bytes"], ["memory.max"])
    return [int(limit) for (limit,) in found if limit != "max"]


def core_limits(root: Path = Path("/")) -> list[int]:
    """The cores that each quota of time can keep busy, rounded up."""
    found = _read(root, "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"], ["cpu.max"])
    return [-(-int(quota) // int(period)) for quota, period in found if quota not in ("max", "-1")]


def _read(root: Path, controller: str, old: list[str], new: list[str]) -> Iterator[list[str]]:
    """For each group, the words in its files, which are named `old` in version 1 and `new` in 2."""
    own, mount = root / "proc/self/cgroup", root / "sys/fs/cgroup"
    for line in own.read_text().splitlines() if own.exists() else []:
        _, controllers, name = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        top, names = (mount / controller, old) if controllers else (mount, new)
        for folder in (group := Path(name.lstrip("/"))), *group.parents:
            files = [top / folder / name for name in names]
            if all(os.access(file, os.R_OK) for file in files):
                yield [word for file in files for word in file.read_text().split()]
