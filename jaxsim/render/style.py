"""The colours and shapes that pictures and the replay page share."""

FLOOR, GRID, WALL, INK, WHITE = "#fcfcfa", "#ebecee", "#b3bac5", "#14171c", "#ffffff"

# Six of Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
AGENT_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9")
IDLE_TINT = 0.5  # the share of its colour that an idle agent keeps

# Pale, so that what stands on them still shows.
PLANE_COLOURS = ("#a9dba0", "#ffe48a", "#f6b8ad", "#b4dcf0", "#d9bf9a", "#7fc8bb")

# For each kind of item: its colour, its label's colour, and its corners in a cell of side 1.
_CROSS = (0.27, 0.03, 0.73, 0.03, 0.73, 0.27, 0.97, 0.27, 0.97, 0.73, 0.73, 0.73)
ITEMS = (
    ("#f0e442", INK, (0.5, 0.01, 0.99, 0.5, 0.5, 0.99, 0.01, 0.5)),
    ("#4a5363", WHITE, (0.08, 0.08, 0.92, 0.08, 0.92, 0.92, 0.08, 0.92)),
    ("#882255", WHITE, (*_CROSS, *(1 - each for each in _CROSS))),
    ("#332288", WHITE, (0.02, 0.1, 0.98, 0.1, 0.5, 0.98)),
)

# The corners of the arrowhead on an agent that faces up: alone, and with room for a label.
ARROWS = (0.5, 0.19, 0.72, 0.64, 0.5, 0.53, 0.28, 0.64), (0.5, 0.11, 0.65, 0.27, 0.35, 0.27)
# For each heading, its name and its clockwise quarter turns from up.
HEADINGS = {1: ("up", 0), 2: ("down", 2), 3: ("left", 3), 4: ("right", 1)}

# From few to many. Each gets steadily darker, so it reads without colour too.
TRAFFIC_RAMP = ("#e9f6d9", "#8fd1c0", "#2f9bc1", "#23519f", "#0b1c4f")
BLOCKED_RAMP = ("#fff2b8", "#fdbe57", "#ee7024", "#b02c12", "#4d0d12")
# No agent has this hue, so the page uses it for all heat, which lies under them.
STILL_RAMP = ("#f8f3ff", "#e3d0ff", "#b98aff", "#7a26ee", "#26005e")

# Of the bars of rates and the marks along the slider. A stuck agent's cell has that colour too.
KIND_COLOURS = {
    "count": "#0072b2",
    "event": "#009e73",
    "blocked": "#d55e00",
    "still": "#b98aff",
    "stuck": "#5a14b8",
}
MOST_BARS = 100  # in a row of rates

# Below these sides, in pixels, a cell is one plain colour, or has no label or grid line.
LEAST_FOR_SHAPES, LEAST_FOR_DETAIL = 8, 12

# In plain cells a colour for each agent is only noise, so those without teams show their state.
# These index `AGENT_COLOURS`.
STATE_COLOURS = {"agent": 0, "goal": 1, "arrived": 2, "blocked": 3}
