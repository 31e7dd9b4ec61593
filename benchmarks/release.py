"""Today's code beside the latest release's, with today's workloads."""

import dataclasses
import subprocess
from typing import Any

from benchmarks.race import ROOT, Contender, Report, race
from benchmarks.workloads import HUGE, LARGE, SMALL, TINY

RELEASE = "d7a4a1f"


def release() -> Report:
    def scanned(worlds: int, **options: Any) -> Contender:
        return Contender("workloads:scanned", {"worlds": worlds, **options})

    pairs = {
        "small": (scanned(32, **SMALL), 101),
        "large": (scanned(2, **LARGE), 101),
        "huge": (scanned(1, resets=False, steps=8, **HUGE), 15),
        "pibt": (Contender("workloads:played", LARGE), 15),
        "rware": (scanned(512, task="rware-tiny-4ag-v2"), 31),
        "vector env": (Contender("adapters:vector", {"worlds": 4, "control": "each", **TINY}), 61),
        "first rollout": (Contender("workloads:first_rollout", {"worlds": 8}), 5),
    }
    results, figures = {}, {}
    for name, (today, rounds) in pairs.items():
        then = dataclasses.replace(today, folder=unpacked())
        results |= race({name: today, f"{name}, {RELEASE}": then}, rounds)
        figures[f"{name}: times {RELEASE}"] = results[name].over(results[f"{name}, {RELEASE}"])
    return results, figures


def unpacked() -> Any:
    """A folder in which Python finds the release's jaxsim."""
    folder = ROOT / "benchmarks" / "results" / RELEASE
    if not (folder / "benchmarks").exists():
        folder.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", RELEASE, "jaxsim", "envs"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        (folder / "benchmarks").mkdir()
        for source in (ROOT / "benchmarks").glob("*.py"):
            (folder / "benchmarks" / source.name).symlink_to(source)
    return folder
