"""Keys that a config leaves out, and that must not take today's default."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from jaxsim.train import made_from, qmix
from jaxsim.train.policy import architecture_of, open_run
from jaxsim.train.stored import stored_config
from jaxsim.train.table import KEPT_DEFAULTS, TrainTable

# In the runs from before `made_from` was stored.
_FORMER_OF_QMIX = {"normalize": False, "exploration": [0.02, 0.5]}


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
    if made_from.KEY in train or not isinstance(table.settings, qmix.Settings):
        return dict(train.get(KEPT_DEFAULTS, {}))
    return {key: value for key, value in _FORMER_OF_QMIX.items() if train.get(key) == value}
