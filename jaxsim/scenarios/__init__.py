"""How episodes start: maps, placement, goals, padding and stacking."""

from jaxsim.scenarios.goals import GoalSequence
from jaxsim.scenarios.scenario import LANDMARK_KINDS, Scenario
from jaxsim.scenarios.spacing import spaced_cells
from jaxsim.scenarios.stacking import stack_scenarios
from jaxsim.scenarios.zones import Zones

__all__ = ["LANDMARK_KINDS", "GoalSequence", "Scenario", "Zones", "spaced_cells", "stack_scenarios"]
