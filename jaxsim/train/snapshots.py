"""The key `opponents`: the past policies of a run, which are its kept checkpoints."""

from pathlib import Path
from typing import Any

import jax
from jax import Array

from jaxsim.files.reading import FileError
from jaxsim.formats.checkpoint import checkpoint_path, open_checkpoint
from jaxsim.train.policy import acting_weights


class Snapshots:
    def __init__(self, run: Path, keep_every: int) -> None:
        self._run, self._every = run, keep_every
        self._read: dict[int, Any] = {}

    def require_all(self, updates: int) -> None:
        """Those of a run that has had so many `updates`."""
        for update in range(self._every, updates + 1, self._every):
            if not (path := checkpoint_path(self._run, update)).is_dir():
                cause = f"its self-play needs every kept checkpoint, and {path.name} is missing"
                raise FileError(self._run, None, cause)

    def draw(self, key: Array, updates: int, weights: dict[str, Any]) -> Any:
        """The actor of one that was kept within `updates`, or until there is one, of `weights`."""
        now = acting_weights(weights)
        if updates < self._every:
            return now
        update = self._every * (1 + int(jax.random.bits(key)) % (updates // self._every))
        if update not in self._read:
            arrays = open_checkpoint(checkpoint_path(self._run, update)).read("policy", now)
            self._read[update] = jax.device_put(arrays, jax.tree.map(lambda x: x.sharding, now))
        return self._read[update]
