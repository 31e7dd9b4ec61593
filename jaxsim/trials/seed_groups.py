"""Whether the members of a group are what its interval takes them for: seeds of one method."""

import itertools
from typing import Any

from jaxsim.inputs.fingerprints import fingerprint
from jaxsim.policies.sources import name_of
from jaxsim.policies.training_record import Training, training_of, unlike_seeds
from jaxsim.policy import Policy


def require_seeds(name: str, group: list[tuple[Any, Policy]]) -> None:
    members = [(name_of(source), training_of(each), fingerprint(each)) for source, each in group]
    for (one, ours, our_content), (other, theirs, their_content) in itertools.combinations(
        members, 2
    ):
        cause = "are the same policy" if our_content == their_content else _unlike(ours, theirs)
        if cause:
            rule = f"the group {name} must be one method from several seeds"
            raise ValueError(f"{rule}, but {one} and {other} {cause}")


def _unlike(ours: Training | None, theirs: Training | None) -> str:
    if ours is None or theirs is None:
        return "" if ours is theirs else "are a checkpoint and something else"
    if ours.update != theirs.update:
        return f"were not trained alike: they have had {ours.update} and {theirs.update} updates"
    return unlike_seeds(*({"env": each.options, "train": each.settings} for each in (ours, theirs)))
