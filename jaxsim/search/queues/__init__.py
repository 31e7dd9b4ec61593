"""The rule for single lanes, which PIBT, the shield and Lookahead share in lifelong tasks.

A *lane* is one cell wide, and is the only way into the *pocket* behind it. That may be a dead end,
a room or half of the floor. A *hall* is a part in which agents can go round each other. A lane
begins at its *mouth*, which is the last cell outside.

`pockets.py` finds all this from the walls, `crowding.py` tells how full each part is, and
`rule.py` says who waits and who goes first.
"""
