"""The benchmark's suites: where their maps lie, and which episodes are played on them."""

import functools
import itertools
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxsim.files.reading import FileError
from jaxsim.inputs.values import require_choice
from jaxsim.pogema.instances import PogemaInstance, make_instance
from jaxsim.pogema.maps import PogemaMap, load_maps
from jaxsim.scenarios.scenario import Scenario
from jaxsim.scenarios.stacking import Capacity, pad, stack_scenarios

MODES = "mapf", "lifelong"
LIFELONG_STEPS = 256
_PLACE_IN_CLONE = "algorithms/experiments"


class Suite(NamedTuple):
    folder: str
    seeds: int  # on each map
    teams: tuple[int, ...]
    checksum: int  # of the maps behind the published results
    mapf_steps: int = 128
    lifelong_steps: int = LIFELONG_STEPS


SUITES = {
    "random": Suite("01-random", 1, (8, 16, 24, 32, 48, 64), 0xB6CB87B0),
    "mazes": Suite("02-mazes", 1, (8, 16, 24, 32, 48, 64), 0xFF4EB8D0, lifelong_steps=128),
    "warehouse": Suite("03-warehouse", 128, (32, 64, 96, 128, 160, 192), 0x1654746A),
    "movingai": Suite("04-movingai", 1, (64, 128, 192, 256), 0xFB927FB7, mapf_steps=256),
    "puzzles": Suite("05-puzzles", 10, (2, 3, 4), 0x16124AB0),
}


def find_suites(folder: Path, names: Sequence[str]) -> dict[str, Path]:
    """The `maps.yaml` of each suite that is named or, with no names, of each that is there."""
    for name in names:
        require_choice("suite", name, SUITES)
    if not folder.is_dir():
        raise FileError(folder, None, "this is not a folder")
    root = folder / _PLACE_IN_CLONE if (folder / _PLACE_IN_CLONE).is_dir() else folder
    paths = {name: root / SUITES[name].folder / "maps.yaml" for name in names or SUITES}
    found = {name: path for name, path in paths.items() if path.is_file()}
    if not found or (names and found != paths):
        missing = next(SUITES[name].folder for name in paths if name not in found)
        advice = f"give a clone of pogema-benchmark, or its folder {_PLACE_IN_CLONE}"
        raise FileError(folder, None, f"it has no {missing}/maps.yaml; {advice}")
    return found


def teams_of(names: Sequence[str], wanted: Sequence[int]) -> dict[str, list[int]]:
    """A `wanted` size is played in the suites that have it, or in all if none has."""
    usual = {size for name in names for size in SUITES[name].teams}
    teams = {
        name: [n for n in wanted or SUITES[name].teams if n in SUITES[name].teams or n not in usual]
        for name in names
    }
    return {name: sorted(set(sizes)) for name, sizes in teams.items() if sizes}


def checksum(maps: dict[str, PogemaMap]) -> int:
    return zlib.crc32(b"".join(np.array(maps[name]).tobytes() for name in sorted(maps)))


class Instances:
    """A suite's first `count` instances, or all, for teams of up to `agents`."""

    def __init__(self, name: str, path: Path, mode: str, agents: int, count: int | None) -> None:
        self.name, self.path, self.mode, self.suite = name, path, mode, SUITES[name]
        self._maps, lifelong = load_maps(path), mode == "lifelong"
        self.checksum = checksum(self._maps)
        self.steps = LIFELONG_STEPS if lifelong else self.suite.mapf_steps
        # With the seed as the outer loop, the first few episodes are on different maps.
        cases = itertools.product(range(self.suite.seeds), self._maps.items())
        try:
            self.instances = [
                make_instance(map_name, grid, seed, agents, self.steps if lifelong else None)
                for seed, (map_name, grid) in itertools.islice(cases, count)
            ]
        except ValueError as error:
            raise FileError(path, None, str(error)) from None

    @property
    def has_other_maps(self) -> bool:
        """Whether the published results come from other maps than these."""
        return self.suite.checksum != self.checksum

    @functools.cached_property
    def stack(self) -> Scenario:
        """Padded to the suite's largest map, so that no episode depends on which others run."""
        stack = stack_scenarios(map(as_scenario, self.instances))
        height, width = np.max([grid.walls.shape for grid in self._maps.values()], axis=0).tolist()
        return pad(stack, Capacity.of(stack)._replace(height=height, width=width))


def as_scenario(instance: PogemaInstance, agents: int | None = None) -> Scenario:
    starts, goals = instance.starts[:agents], instance.goals[:agents]
    return Scenario.create(walls=instance.walls, starts=starts, goals=goals)
