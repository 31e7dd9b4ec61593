"""Lookahead's settings, which were chosen on generated floors. The suite `ablation` tries them.

Times are in steps, and costs in twelfths of a step. Crowding is the share of the moving agents
that get no nearer to their goals in a step, as a running mean.
"""

from typing import NamedTuple

STEP = 12  # the cost of a typical step
SHUT = 8000  # that of a move which is not allowed, or of a pose with no way to the goal
MAX_WINDOW = 30


class Settings(NamedTuple):
    # By crowding, at these three values and in straight lines between them
    crowding: tuple[float, ...] = (0.12, 0.3, 0.45)
    horizon: tuple[float, ...] = (15.0, 9.0, 4.0)  # a packed crowd cannot keep to a long plan
    steepness: tuple[float, ...] = (0.0, 1.0, 2.0)  # a weight is an agent's rank to this power
    # The cost of a move against a recent net flow of one agent a step
    oncoming_cost: tuple[float, ...] = (0.0, 20.0 * STEP, 20.0 * STEP)

    # Effort
    attempts: int = 8000  # in a step, of each kind, within the bounds for each agent
    least_rounds: int = 2
    most_rounds: int = 80

    # Recent traffic
    memory: int = 100  # the running means cover about so many steps
    jam_radius: int = 5  # the moves over which standing still is averaged into a jam
    renewal: int = 25  # the costs and distances are made again after so many steps,
    most_distances: int = 2**24  # unless there are more distances than this

    # Weights
    jam_distance: int = 100 * STEP  # a full jam at its goal ranks an agent as so much further
    right_of_way: float = 3.0  # is added to the weight of an agent that comes out of a lane
    idle_weight: float = 0.1  # that of an agent with nowhere to go, over the least of the others
    patience: int = 8  # after so many steps without progress, an agent's weight grows,
    doubling: int = 8  # and doubles in about so many,
    giving_way: int = 32  # until it arrives, or has had so many in a row

    # Agents with one goal each
    team_patience: int = 6  # after so many steps in which the team gets no nearer,
    pibt_spell: int = 24  # PIBT plays so many, since it can reorder the agents in a dead end

    # Both kinds of attempt
    heat: int = STEP // 2  # the mean rise of the cost that the first attempt may keep

    # Nudges
    turning_tail: int = 4  # the last steps of a plan that they change, for robots that turn
    stepping_tail: int = 3
    most_nudged: int = 60  # the pushes that an attempt may try
    skipping: float = 0.5  # each attempt passes over up to this share of its possible pushes

    # Chains
    most_pushed: int = 8  # nobody more is pushed once a chain has so many members
    highest_price: int = 3 * STEP  # of a push. Each attempt draws its own.
    member_price: int = STEP // 2  # is added to that for each agent that is pushed already
    beam: int = 2 * STEP  # a search drops what costs this much and a push more than the best
    fading: float = 0.2  # a loss at the end of a plan counts this much less than one now


SETTINGS = Settings()
# An agent with one goal must make way early, before it rests there in another's way.
WITH_ONE_GOAL = SETTINGS._replace(patience=3, doubling=2)
