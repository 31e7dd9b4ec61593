"""Write a small floor and a log of its orders: `python examples/sample_warehouse.py configs`."""

import sys
from pathlib import Path

import numpy as np

folder, rng = Path(sys.argv[1]), np.random.default_rng(0)

floor = np.full((11, 21), ".")
is_shelf = np.isin(np.arange(21), [*range(4, 11), *range(12, 19)])
floor[2::3, is_shelf] = "@"
stations = np.array([(2, 0), (5, 0), (8, 0)])
floor[*stations.T] = "E"
header = ["type octile", f"height {len(floor)}", f"width {floor.shape[1]}", "map"]
(folder / "warehouse.map").write_text("\n".join([*header, *map("".join, floor), ""]))

shelves = np.argwhere(floor == "@")
pickups = np.concatenate([shelves + np.array([side, 0]) for side in (-1, 1)])
times = np.sort([*rng.integers(900, size=150), *rng.integers(300, 500, size=50)])  # with a rush
log = np.column_stack([times, rng.choice(pickups, len(times)), rng.choice(stations, len(times))])
columns = "time,pickup_row,pickup_col,dropoff_row,dropoff_col"
np.savetxt(folder / "warehouse-orders.csv", log, "%d", ",", header=columns, comments="")
