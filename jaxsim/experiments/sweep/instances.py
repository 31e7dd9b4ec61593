"""What a `[sweep]` table asks for."""

import fnmatch
import glob
import itertools
import re
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from jaxsim.formats.config import Config, Count, Seed, Some
from jaxsim.formats.sweep_results import Key
from jaxsim.trials.lineup import Policies

MAX_ROWS = 100_000


class SweepTable(msgspec.Struct):
    maps: Some[str] = []
    scens: Some[str] = []
    agents: Some[Count] | dict[str, Some[Count]] = []  # for all maps, or by the map's name
    seeds: Some[Seed] = msgspec.field(default_factory=lambda: [0])
    policies: Policies = ("solve",)
    shield: bool = False
    time_limit: Annotated[float, msgspec.Meta(ge=0, le=1e9)] | None = None
    max_iterations: Count | None = None


class Label(NamedTuple):
    """The columns that tell one player's rows from another's."""

    policy: str
    settings: str


class SweepInstance(NamedTuple):
    map: str  # relative to the config, as is the scenario
    scen: str  # empty if the map has none
    agents: int
    seed: int
    policy: str
    settings: str  # all else that the result depends on

    @property
    def key(self) -> Key:
        return tuple(map(str, self))


def read_instances(config: Config, table: SweepTable, labels: list[Label]) -> list[SweepInstance]:
    for name in ("maps", "scens", "agents"):
        if not getattr(table, name):
            raise config.error("sweep", name, f"a sweep needs a list `{name}` in [sweep]")

    folder = config.path.parent
    for pattern in table.maps:
        if not _files(folder, [pattern]):
            raise config.error("sweep", "maps", f"no file matches {folder / pattern}")
    scenarios = {
        name: _files(
            folder,
            [each.replace("{map}", glob.escape(Path(name).stem)) for each in table.scens],
        )
        for name in _files(folder, table.maps)
    }
    if not any(scenarios.values()):
        raise config.error("sweep", "scens", f"no file matches {folder / table.scens[0]}")
    scenarios = {name: found or [""] for name, found in scenarios.items()}
    counts = _agents_by_map(config, table, list(scenarios))
    seeds, players = dict.fromkeys(table.seeds), dict.fromkeys(labels)
    num_instances = sum(len(scens) * len(counts[name]) for name, scens in scenarios.items())
    if (count := num_instances * len(seeds) * len(players)) > MAX_ROWS:
        raise config.error("", "sweep", f"this sweep has {count:,} rows; the limit is {MAX_ROWS:,}")

    return [
        SweepInstance(name, scen, agents, seed, *label)
        for name, scens in scenarios.items()
        # Rows of one shape are neighbours, so that their compilations are still in memory.
        for agents, scen, seed, label in itertools.product(counts[name], scens, seeds, players)
    ]


def _agents_by_map(config: Config, table: SweepTable, maps: list[str]) -> dict[str, list[int]]:
    """In a table of `agents`, a map takes the first key that is its name or a pattern for it."""
    lists = table.agents if isinstance(table.agents, dict) else {"*": table.agents}
    keys = {name: next((key for key in lists if _is_named(name, key)), None) for name in maps}
    for key in lists:
        if key != "*" and key not in keys.values():
            is_hidden = any(_is_named(name, key) for name in maps)
            cause = "an earlier key takes all its maps" if is_hidden else "no map has that name"
            raise config.error("sweep.agents", key, f"agents has the key {key!r}, but {cause}")
    counts = {}
    for name, own in keys.items():
        if own is None:
            cause = f'agents has no numbers for {name}; add "{Path(name).stem}", or "*" at the end'
            raise config.error("sweep", "agents", cause)
        counts[name] = list(dict.fromkeys(lists[own]))
    return counts


def _is_named(path: str, key: str) -> bool:
    names = Path(path).stem, Path(path).name, path
    return any(name == key or fnmatch.fnmatchcase(name, key) for name in names)


def _files(folder: Path, patterns: list[str]) -> list[str]:
    """With numbers in their natural order. A file's own name needs no escaping."""

    def natural(name: str) -> list[str | int]:
        return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]

    names = (
        Path(name).as_posix()
        for pattern in patterns
        for name in sorted(glob.glob(pattern, root_dir=folder, recursive=True), key=natural)
        or [pattern]
        if (folder / name).is_file()
    )
    return list(dict.fromkeys(names))
