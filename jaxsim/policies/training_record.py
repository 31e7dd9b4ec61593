"""What a checkpoint says of its training, and whether two trainings are seeds of one method."""

from collections.abc import Mapping
from typing import Any, NamedTuple

# Each seed may start from weights of its own, and the others change no weights.
_FREE = {"seed", "init", "eval_every", "keep_every", "kept_defaults", "made_from"}


class Training(NamedTuple):
    """What a checkpoint was trained on, and for how long."""

    task: str  # the id, which may be a preset
    options: dict[str, Any]  # of the env and its params
    update: int
    updates: int  # that its run was to have
    settings: Mapping[str, Any] = {}  # its table "train"
    observers: tuple[str, ...] | None = None  # as `observers_of` gave them, if they were stored
    slot_teams: tuple[str, ...] | None = None  # likewise, with `share = "none"`


def training_of(policy: object) -> Training | None:
    """None for a policy that is no checkpoint."""
    return getattr(policy, "_training", None)


def unlike_seeds(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> str:
    """Why the runs of two configs are not one method from two seeds, or else ""."""

    def options(config: Mapping[str, Any]) -> dict[str, Any]:
        contents = config["train"].get("made_from", {}).items()
        own = {f"the content of the {name}": each for name, each in contents if name != "init"}
        return dict(config["env"]) | dict(config["train"]) | own

    here, there = options(ours), options(theirs)
    for key in sorted(here.keys() & there.keys() - _FREE):
        if here[key] != there[key]:
            return f"were not trained alike: {key} is {here[key]!r:.40} and {there[key]!r:.40}"
    seed = here.get("seed")
    return f"both have the seed {seed}" if seed == there.get("seed") else ""
