"""What makes a run that run: its options, the content behind their names, and its defaults."""

import dataclasses
import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import msgspec
import numpy as np

from jaxsim.env import Env
from jaxsim.files.reading import FileError
from jaxsim.inputs.fingerprints import fingerprint
from jaxsim.inputs.user_code import is_users
from jaxsim.params import Params, param_defaults
from jaxsim.registry import id_of
from jaxsim.train import qmix
from jaxsim.train.networks.user_networks import FIELDS
from jaxsim.train.runner.folder import Tables, stored_config
from jaxsim.train.runner.log import plain_number
from jaxsim.train.runner.table import KEPT_DEFAULTS, Expert, TrainTable
from jaxsim.train.trained_policy import architecture_of, open_run

MADE_FROM = "made_from"  # in a run's table "train"
# The last two have checks of their own.
_FREE = "updates", "eval_every", "has_values", KEPT_DEFAULTS, FIELDS, MADE_FROM
# QMIX's former defaults, and those that only the runs with no `made_from` had.
_FORMER_OF_QMIX = {"minibatch_size": 2048}
_FIRST_OF_QMIX = {"normalize": False, "exploration": [0.02, 0.5]}


class RunConfig(NamedTuple):
    """Every option, as it reads back from JSON. Maps and other arrays stand as checksums."""

    tables: Tables
    defaults: Tables

    def require_same(self, path: Path, stored: Tables) -> None:
        """Refuse a `stored` config of another run. The keys `_FREE` may differ.

        An option that it lacks was added since, so the run had that option's default.
        """
        here, there = (each["train"].get(MADE_FROM, {}) for each in (self.tables, stored))
        # The same first weights may be named by another path.
        free = (*_FREE, "init") if there.get("init", "") == here.get("init") else _FREE
        for table, ours in self.tables.items():
            theirs = self.defaults[table] | stored[table]
            for name in ours | theirs:
                there, here = theirs.get(name), ours.get(name)
                if _comparable(there) == _comparable(here) or (table == "train" and name in free):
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
    train = table.stored() | {MADE_FROM: made_from or {}}
    return RunConfig(_as_json(options, train), _as_json(defaults, table.defaults()))


def _comparable(value: Any) -> Any:
    """An expert of jaxsim's is stored with its module, and that differs between releases."""
    return re.sub(r"^jaxsim\.[\w.]+:", "jaxsim:", value) if isinstance(value, str) else value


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


def with_kept_defaults(table: TrainTable, runs: Iterable[Path]) -> TrainTable:
    """A run keeps the defaults that it began with. A new one normalizes if its `init` does."""
    stored = next(filter(None, map(stored_config, runs)), None)
    defaults = _of_init(table) if stored is None else _of_run(table, stored["train"])
    values = {key: tuple(x) if isinstance(x, list) else x for key, x in defaults.items()}
    kept = {
        key: value
        for key, value in values.items()
        if key not in table.given and getattr(table.settings, key, value) != value
    }
    settings = msgspec.structs.replace(table.settings, **kept)
    return dataclasses.replace(table, settings=settings, kept_defaults=kept)


def _of_init(table: TrainTable) -> dict[str, Any]:
    if table.schedule.init is None:
        return {}
    return {"normalize": architecture_of(open_run(table.folder / table.schedule.init)).normalize}


def _of_run(table: TrainTable, train: dict[str, Any]) -> dict[str, Any]:
    kept = dict(train.get(KEPT_DEFAULTS, {}))
    if not isinstance(table.settings, qmix.Settings):
        return kept
    former = _FORMER_OF_QMIX | ({} if MADE_FROM in train else _FIRST_OF_QMIX)
    return kept | {key: value for key, value in former.items() if train.get(key) == value}
