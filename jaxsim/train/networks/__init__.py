"""The networks that algorithms train. These are the names that an algorithm needs."""

from jaxsim.train.networks.actor_critic import (
    Network,
    NetworkSettings,
    actor,
    critic,
    masked,
    of_action,
)
from jaxsim.train.networks.inputs import own_part

__all__ = ["Network", "NetworkSettings", "actor", "critic", "masked", "of_action", "own_part"]
