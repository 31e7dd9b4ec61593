"""The built-in policies as objects."""

from jaxsim.policies.by_team import ByTeam
from jaxsim.policies.lookahead import Lookahead
from jaxsim.policies.pibt import Pibt
from jaxsim.policies.shielded import Shielded
from jaxsim.policies.simple import Greedy, Random

__all__ = ["ByTeam", "Greedy", "Lookahead", "Pibt", "Random", "Shielded"]
