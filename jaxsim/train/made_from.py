"""The fingerprints of what a run's config only names: a user's code, an expert, first weights."""

import dataclasses
from pathlib import Path
from typing import Any

from jaxsim.env import Env
from jaxsim.files.reading import FileError
from jaxsim.inputs.fingerprints import fingerprint
from jaxsim.policies.checkpoint_checks import is_users
from jaxsim.train.code import Expert
from jaxsim.train.table import TrainTable

KEY = "made_from"  # in a run's table "train"


def made_from(env: Env[Any, Any], table: TrainTable, weights: dict[str, Any]) -> dict[str, str]:
    """`weights` are those of `init`, if it could be read."""
    classes = {"task": type(env), "algorithm": table.algorithm}
    found = {name: fingerprint(kind) for name, kind in classes.items() if is_users(kind)}
    if not isinstance(network := table.settings.network, str):
        # Its other fields are recorded by value.
        values = (getattr(network, field.name) for field in dataclasses.fields(network))
        found["network"] = fingerprint(type(network), *filter(callable, values))
    if isinstance(expert := getattr(table.settings, "expert", None), Expert):
        found["expert"] = expert.content
    return found | ({"init": fingerprint(weights)} if weights else {})


def require_same_content(path: Path, stored: dict[str, str], ours: dict[str, str]) -> None:
    """What only one of them has cannot be compared, as in a run that was stored without any."""
    for name, content in stored.items():
        if ours.get(name, content) != content:
            cause = f"it holds another run, whose {name} has the same name but another content"
            advice = "choose a new folder, and to go on from these weights, give this one as init"
            raise FileError(path, None, f"{cause}; {advice}")
