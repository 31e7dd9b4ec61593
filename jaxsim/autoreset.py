"""What a step shows when an episode ends. `Batch` and every adapter follow this one rule."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from jaxsim.xla.keys import fold_in
from jaxsim.xla.restart import restart_where

AUTORESET_MODES = ("same_step", "next_step", "off")
# Folded into a step's key for an auto-reset. No `split` reaches this index.
RESET_FOLD = np.uint32(2**32 - 1)


class WorldAfter(NamedTuple):
    """One world after a step or a reset. Each part is any pytree."""

    state: Any
    seen: Any  # what the next actions are chosen from
    earned: Any  # what tells of the step itself, such as rewards and flags


class Start(NamedTuple):
    """How a new episode begins: `function(setting, key)`, with each of `folds` folded into `key`.

    The folding is left to the reset, so that a step without one derives no key.
    """

    function: Callable[[Any, Array], WorldAfter]  # must not close over traced values
    setting: Any
    key: Array
    folds: tuple[Any, ...]


def auto_reset(
    mode: str, stepped: WorldAfter, was_over: Array, is_over: Array, start: Start
) -> WorldAfter:
    """One world's step with its reset, if one is due. Under `vmap`, only those worlds pay for it.

    With "same_step", the step that ends an episode keeps what it earned and shows the next episode.
    With "next_step", the step after it does nothing but reset.
    """
    if mode == "off":
        return stepped
    same_step = mode == "same_step"

    def renewed(moment: WorldAfter) -> WorldAfter:
        return moment._replace(earned=None) if same_step else moment

    def fresh(inputs: tuple[Any, Array, tuple[Any, ...]]) -> WorldAfter:
        setting, key, folds = inputs
        return renewed(start.function(setting, functools.reduce(fold_in, folds, key)))

    due, inputs = is_over if same_step else was_over, (start.setting, start.key, start.folds)
    moment = restart_where(due, fresh, inputs, renewed(stepped))
    return moment._replace(earned=stepped.earned) if same_step else moment
