"""The published means that results are set beside. `published/NOTICE` gives their sources."""

import csv
import functools
import itertools
from importlib import resources
from operator import itemgetter

from jaxsim.trials.runner import Row

CREDIT = "Skrynnik et al., ICLR 2025 (pogema-benchmark), and the authors of MAPF-GPT-DDG"


def _published_rows(suite: str, mode: str, agents: int) -> list[Row]:
    """Shaped like the rows of a benchmark's run, but without intervals."""
    return [
        {"suite": suite, "mode": mode, "agents": agents, "policy": line["policy"]}
        | {"episodes": int(line["episodes"]), "published": True}
        | {name: float(mean) for name, mean in list(line.items())[4:] if mean}
        for line in _lines(mode)
        if (line["suite"], int(line["agents"])) == (suite, agents)
    ]


@functools.cache
def _lines(mode: str) -> list[dict[str, str]]:
    path = resources.files(__package__) / "published" / f"{mode}.csv"
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def beside_published(rows: list[Row]) -> list[Row]:
    """Each suite and team's `rows`, and then its published ones. All get the key "published"."""
    table = []
    for (*case, maps), ours in itertools.groupby(
        rows, itemgetter("suite", "mode", "agents", "maps")
    ):
        table += [own | {"published": False} for own in ours]
        table += _published_rows(*case) if maps == "published" else []
    return table
