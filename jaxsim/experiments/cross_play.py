"""Cross-play: each policy of every team meets each of the others'."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from jaxsim.policies import ByTeam
from jaxsim.policy import Policy

Groups = dict[str, list[tuple[Any, Policy]]]


class Entrant(NamedTuple):
    """What plays in one row of each case."""

    name: str
    members: list[Policy]
    by_team: tuple[str, ...] = ()  # in cross-play, the name of each team's policy


def alone(groups: Groups) -> list[Entrant]:
    return [Entrant(name, [policy for _, policy in group]) for name, group in groups.items()]


def pairings(lineups: Sequence[Groups]) -> list[Entrant]:
    """Groups meet member by member, so that the results of their seeds stay independent."""
    found = []
    for sides in itertools.product(*map(alone, lineups)):
        names, count = tuple(side.name for side in sides), max(len(side.members) for side in sides)
        if any(len(side.members) not in (1, count) for side in sides):
            sizes = " and ".join(f"{side.name} has {len(side.members)}" for side in sides)
            raise ValueError(f"groups that meet need equally many members, but {sizes}")
        teams = (side.members * (count // len(side.members)) for side in sides)
        members: list[Policy] = [ByTeam(each) for each in zip(*teams, strict=True)]
        found.append(Entrant(" vs ".join(names), members, names))
    return found
