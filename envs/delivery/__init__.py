"""Delivery-v0: a fleet of robots, and the orders that it serves."""

from .orders import Orders
from .state import DeliveryState
from .task import Delivery, DeliveryParams

__all__ = ["Delivery", "DeliveryParams", "DeliveryState", "Orders"]
