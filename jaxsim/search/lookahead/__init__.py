"""A plan of the next few steps for all agents, which is always free of conflicts.

A plan is int32 [N, T + 1]: the pose of each agent at each time, from now on. In each step,
`carrying_on` fits the last plan to where the agents are, and `host` searches for a cheaper one.
Only `host` and what it imports need Numba.
"""
