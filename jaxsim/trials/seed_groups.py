"""Whether the members of a group are what its interval takes them for: seeds of one method."""

import itertools
from typing import Any

from jaxsim.inputs.fingerprints import fingerprint
from jaxsim.policies.checkpoint_checks import Training, training_of
from jaxsim.policies.resolver import name_of
from jaxsim.policy import Policy

# Each seed may start from weights of its own, and the others change no weights.
_FREE = "seed", "init", "eval_every", "keep_every", "made_from"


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
    for here, there in (ours.options, theirs.options), (ours.settings, theirs.settings):
        for key in sorted(here.keys() & there.keys() - set(_FREE)):
            if here[key] != there[key]:
                return f"were not trained alike: {key} is {here[key]!r:.40} and {there[key]!r:.40}"
    seed = ours.settings.get("seed")
    return f"both have the seed {seed}" if seed == theirs.settings.get("seed") else ""
