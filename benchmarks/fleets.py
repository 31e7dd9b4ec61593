"""Lookahead on the League's problems, anywhere under the folder `JAXSIM_LEAGUE`."""

import functools
import os
import resource
import statistics
from pathlib import Path

from benchmarks.race import Report
from benchmarks.search import Figures, as_a_command
from jaxsim.league.playing import play_problem
from jaxsim.league.problem import read_problem
from jaxsim.policies import Lookahead

# The steps and the number of seeds.
OF_2023 = {
    "MR23-I-04": (500, 3),
    "MR23-I-03": (500, 3),
    "MR23-I-05": (1000, 3),
    "MR23-I-07": (1000, 3),
    "MR23-I-08": (2000, 3),
    "MR23-I-01": (1500, 1),
    "MR23-I-10": (5000, 1),
}
OF_2024 = {
    "RANDOM-01": (600, 3),
    "RANDOM-02": (600, 3),
    "RANDOM-03": (800, 3),
    "RANDOM-05": (2000, 3),
    "CITY-01": (3000, 1),
    "WAREHOUSE": (1000, 1),
}


def league() -> Report:
    return _play_all(OF_2023)


def league_2024() -> Report:
    return _play_all(OF_2024)


def _play_all(problems: dict[str, tuple[int, int]]) -> Report:
    figures: Figures = {}
    for name in problems:
        figures |= as_a_command(functools.partial(play, name))
    return {}, figures


def play(name: str) -> Figures:
    """The time includes the set-up, which reads the goals, but not the compilation."""
    steps, seeds = (OF_2023 | OF_2024)[name]
    problem = read_problem(next(Path(os.environ["JAXSIM_LEAGUE"]).rglob(f"{name}.json")))
    runs = [
        play_problem(problem, Lookahead(), steps, seed, lambda _: None) for seed in range(seeds)
    ]
    assert not any(result.faults for result, _ in runs)
    tasks = [result.tasks or 0 for result, _ in runs]
    return {
        f"{name}: tasks": statistics.fmean(tasks),
        f"{name}: fewest": min(tasks),
        f"{name}: most": max(tasks),
        f"{name}: seconds a step": statistics.fmean(played.seconds / steps for _, played in runs),
        f"{name}: seconds to compile": runs[0][1].compile_seconds,
        f"{name}: GiB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    }
