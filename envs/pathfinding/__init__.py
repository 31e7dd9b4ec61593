"""Pathfinding-v0: multi-agent pathfinding, once or lifelong."""

from .task import Pathfinding, PathfindingParams, PathfindingState

__all__ = ["Pathfinding", "PathfindingParams", "PathfindingState"]
