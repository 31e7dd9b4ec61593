"""The option `costs` of the planners."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsim.grid.actions import NUM_ACTIONS
from jaxsim.inputs.values import OptionError, unknown
from jaxsim.policies.steering import Steering
from jaxsim.search.costs import poses
from jaxsim.search.costs.cheapest import Fields
from jaxsim.search.costs.tolls import FAR, as_costs, tolls_of
from jaxsim.search.costs.traffic import COST_NAMES, named_costs


@jax.tree_util.register_static
class _Name(str):
    """Text cannot be a leaf of a policy, so it goes into the tree's structure."""


def as_option(costs: Any) -> Any:
    """What a policy stores. JAX also rebuilds policies around placeholders, which pass."""
    if isinstance(costs, str):
        if costs not in COST_NAMES:
            choices = *COST_NAMES, "an array [H, W, 5] (in a config, a .npy file from numpy.save)"
            raise OptionError(unknown("costs", costs, choices), "costs")
        return _Name(costs)
    if isinstance(costs, list | tuple | np.ndarray):
        return as_costs(costs)
    if isinstance(costs, Array):
        as_costs(costs)
    return costs


def costs_in(costs: Any, world: Steering) -> Array:
    """int32 [H, W, 5]: the option `costs`, on the map of `world`."""
    state = world.state
    if costs is None:
        return jnp.ones((*state.walls.shape, NUM_ACTIONS), jnp.int32)
    if not isinstance(costs, str):
        return jnp.asarray(as_costs(costs))
    origins = world.goals if world.task.lifelong else state.positions
    return named_costs(costs, state.walls, origins, world.goals, state.present, world.turns)


def fields_of(option: Any, costs: Array, world: Steering, goes_on: bool = False) -> Fields:
    """The ways to the goals under `costs` [H, W, 5], which were made from the `option`."""
    tolls, going_on = tolls_of(costs, world.state.walls), world.state.present if goes_on else None
    return Fields.create(tolls, world.goals, world.turns, not _is_array(option), going_on)


def moves_allowed_by(option: Any, world: Steering) -> Any:
    """bool [5, N], or True for all: the standard moves that the `option` lets each agent make."""
    if not _is_array(option):
        return True
    tolls = tolls_of(costs_in(option, world), world.state.walls)
    return poses.at(tolls, jnp.arange(NUM_ACTIONS)[:, None], world.poses) < FAR


def _is_array(option: Any) -> bool:
    return not isinstance(option, str | None)
