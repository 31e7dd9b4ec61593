"""Shortest paths, multi-agent plans, and the checking of plans."""
