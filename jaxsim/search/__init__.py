"""Shortest paths, a solver for multi-agent pathfinding, and a checker of plans."""
