"""Foraging-v0: level-based foraging."""

from .task import Foraging, ForagingParams, ForagingState

__all__ = ["Foraging", "ForagingParams", "ForagingState"]
