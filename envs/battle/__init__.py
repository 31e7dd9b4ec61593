"""MAgent2's battle: two armies, of a few agents or of a million."""

from .script import Charge, charge
from .task import Battle, BattleParams, BattleState

__all__ = ["Battle", "BattleParams", "BattleState", "Charge", "charge"]
