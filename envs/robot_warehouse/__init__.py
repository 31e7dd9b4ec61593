"""RobotWarehouse-v0: RWARE."""

from .task import RobotWarehouse, RobotWarehouseParams, RobotWarehouseState

__all__ = ["RobotWarehouse", "RobotWarehouseParams", "RobotWarehouseState"]
