"""Lookahead on the League's problems of 2023, anywhere under the folder `JAXSIM_LEAGUE`."""

import functools
import os
import resource
from pathlib import Path

import jaxsim
from benchmarks.race import Report
from benchmarks.search import Figures, as_a_command

STEPS = {"I-04": 500, "I-03": 500, "I-05": 1000, "I-08": 2000, "I-10": 1000, "I-01": 1500}


def league() -> Report:
    figures: Figures = {}
    for name in STEPS:
        figures |= as_a_command(functools.partial(_play, name))
    return {}, figures


def _play(name: str) -> Figures:
    problem = next(Path(os.environ["JAXSIM_LEAGUE"]).rglob(f"MR23-{name}.json"))
    result = jaxsim.play_league(problem, "lookahead", STEPS[name])
    assert not result.faults
    return {
        f"{name}: tasks": result.tasks,
        f"{name}: seconds a step": float(result.seconds.mean()),
        f"{name}: GiB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    }
