"""The options that make a run what it is, and whether a stored run has the same."""

import dataclasses
import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import msgspec
import numpy as np

from jaxsim.env import Env
from jaxsim.files.reading import FileError
from jaxsim.params import Params, param_defaults
from jaxsim.policies.checkpoint_checks import id_of
from jaxsim.train import fields
from jaxsim.train import made_from as _made_from
from jaxsim.train.stored import Tables
from jaxsim.train.table import KEPT_DEFAULTS, TrainTable

# The last two have checks of their own.
_FREE = "updates", "eval_every", "has_values", KEPT_DEFAULTS, fields.KEY, _made_from.KEY


class RunConfig(NamedTuple):
    """Every option, as it reads back from JSON. Maps and other arrays stand as checksums."""

    tables: Tables
    defaults: Tables

    def require_same(self, path: Path, stored: Tables) -> None:
        """Refuse a `stored` config of another run. The keys `_FREE` may differ.

        An option that it lacks was added since, so the run had that option's default.
        """
        here, there = (each["train"].get(_made_from.KEY, {}) for each in (self.tables, stored))
        # The same first weights may be named by another path.
        free = (*_FREE, "init") if there.get("init", "") == here.get("init") else _FREE
        for table, ours in self.tables.items():
            theirs = self.defaults[table] | stored[table]
            for name in ours | theirs:
                there, here = theirs.get(name), ours.get(name)
                if there == here or (table == "train" and name in free):
                    continue
                if name not in ours:
                    cause = f"its run has the option {name}, which this jaxsim or task lacks"
                    raise FileError(path, None, f"{cause}; upgrade it, or choose a new folder")
                cause = f"it holds another run, whose {name} is {there!r:.80} and not {here!r:.80}"
                raise FileError(path, None, f"{cause}; choose a new folder")


def run_config(
    task_id: str | None,
    env: Env[Any, Any],
    params: Params,
    table: TrainTable,
    made_from: dict[str, str] | None = None,
) -> RunConfig:
    options, defaults = {"id": task_id or id_of(env)}, {}
    for field in dataclasses.fields(env):
        options[field.name] = getattr(env, field.name)
        made = field.default_factory
        defaults[field.name] = field.default if made is dataclasses.MISSING else made()
    for name, default in param_defaults(type(params)).items():
        options[name] = _plain(getattr(params, name))
        if default is not None and default is not dataclasses.MISSING:
            defaults[name] = _plain(jnp.asarray(default))
    train = table.stored() | {_made_from.KEY: made_from or {}}
    return RunConfig(_as_json(options, train), _as_json(defaults, table.defaults()))


def plain_number(value: Any) -> Any:
    """Through its shortest text, so that a float32 of 0.2 is written as 0.2."""
    return float(str(value)) if value.dtype.kind == "f" else value.item()


def _as_json(options: dict[str, Any], train: dict[str, Any]) -> Tables:
    known = {name: value for name, value in options.items() if value is not dataclasses.MISSING}
    text = msgspec.json.encode({"env": known, "train": train}, enc_hook=repr)
    return msgspec.json.decode(text, type=Tables)


def _plain(value: Any) -> Any:
    leaves = [np.asarray(leaf) for leaf in jax.tree.leaves(value)]
    if len(leaves) == 1 and leaves[0].ndim == 0:
        return plain_number(leaves[0])
    digest = hashlib.sha256(b"".join(leaf.tobytes() for leaf in leaves))
    return f"sha256:{digest.hexdigest()}" if leaves else None
