"""PIBT (Okumura et al.), with the recursion replaced by rounds in which all agents bid.

A step has four stages: `look_around`, scores for each agent's actions, `plan_swaps` and
`pibt_step`. `planner.py` plays them through an episode, and is the place to start reading.

Arrays over an agent's actions or neighbours are [5, N] or [4, N], so that kernels run along agents.
"""
