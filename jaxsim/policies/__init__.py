"""The built-in policies as objects."""

from jaxsim.policies._by_team import ByTeam
from jaxsim.policies._lookahead import Lookahead
from jaxsim.policies._pibt import Pibt
from jaxsim.policies._shielded import Shielded
from jaxsim.policies._simple import Greedy, Random

__all__ = ["ByTeam", "Greedy", "Lookahead", "Pibt", "Random", "Shielded"]
