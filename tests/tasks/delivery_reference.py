"""Delivery-v0's orders in plain Python. It is told where the robots are."""

import dataclasses
import functools
import itertools
from collections import deque


@dataclasses.dataclass(eq=False)
class Order:
    stops: list
    number: int
    time: int
    visited: int = 0

    @functools.cached_property
    def length(self):
        return sum(abs(a - c) + abs(b - d) for (a, b), (c, d) in itertools.pairwise(self.stops))


class Depot:
    def __init__(self, walls, listed, pool, robots, rule):
        self.walls, self.listed, self.assign = walls, listed, getattr(self, rule)
        self.pool, self.orders, self.idle_since = [None] * pool, [None] * robots, [0] * robots
        self.time = self.entered = self.lost = self.waiting_steps = self.lost_steps = (
            self.idle_steps
        ) = 0
        self.ages, self.distances = [], functools.cache(self.distances)

    def step(self, positions, arrivals):
        """The robots that finish an order."""
        self.time += 1
        self.waiting_steps += len(self.waiting())
        self.lost_steps += self.lost
        self.idle_steps += self.orders.count(None)
        finishers = []
        for robot, order in enumerate(self.orders):
            if order:
                self.idle_since[robot] = self.time
                order.visited += positions[robot] == order.stops[order.visited]
                if order.visited == len(order.stops):
                    self.orders[robot] = self.pool[self.pool.index(order)] = None
                    self.ages.append(self.time - order.time)
                    finishers.append(robot)
        self.dispatch(positions, arrivals, finishers)
        return finishers

    def dispatch(self, positions, arrivals, finishers=()):
        before = self.entered
        for _ in range(self.pool.count(None) if arrivals is None else arrivals):
            if None not in self.pool:
                self.lost += 1
                continue
            stops = self.listed[self.entered % len(self.listed)]
            self.pool[self.pool.index(None)] = Order(stops, self.entered, self.time)
            self.entered += 1
        if finishers or self.entered > before:
            self.assign(positions)

    def waiting(self):
        return [order for order in self.pool if order and not order.visited]

    def first(self, positions):
        idle = [robot for robot, order in enumerate(self.orders) if not order]
        unassigned = [order for order in self.waiting() if order not in self.orders]
        idle.sort(key=self.idle_since.__getitem__)
        for robot, order in zip(idle, sorted(unassigned, key=lambda o: o.number), strict=False):
            self.orders[robot] = order

    def nearest(self, positions):
        robots = [r for r, order in enumerate(self.orders) if not (order and order.visited)]
        orders, old = self.waiting(), list(self.orders)
        ways = {robot: self.distances(positions[robot]) for robot in robots}

        def cost(robot, order):
            return 5 * ways[robot][order.stops[0]] + order.length

        def mutual(robot):
            order = min(orders, key=lambda order: cost(robot, order))
            return order if robot == min(robots, key=lambda other: cost(other, order)) else None

        for robot in robots:
            self.orders[robot] = None
        for round in itertools.count():
            if not (robots and orders):
                break
            wished = {robot: old[robot] if round == 2 else mutual(robot) for robot in robots}
            for robot, order in wished.items():
                if order in orders:
                    self.orders[robot] = order
                    robots.remove(robot)
                    orders.remove(order)

    def distances(self, start):
        found, queue = {start: 0}, deque([start])
        while queue:
            row, col = queue.popleft()
            for cell in (row - 1, col), (row + 1, col), (row, col - 1), (row, col + 1):
                inside = 0 <= cell[0] < len(self.walls) and 0 <= cell[1] < len(self.walls[0])
                if inside and cell not in found and self.walls[cell[0]][cell[1]] != "#":
                    found[cell] = found[row, col] + 1
                    queue.append(cell)
        return found

    def metrics(self):
        return {
            "throughput": len(self.ages) / self.time,
            "wait": (self.waiting_steps + self.lost_steps) / (self.entered + self.lost),
            "served": len(self.ages) / (self.entered + self.lost),
            "service_time": sum(self.ages) / len(self.ages),
            "backlog": self.waiting_steps / self.time,
            "lost": self.lost,
            "idle": self.idle_steps / self.time / len(self.orders),
        }


class LoggedDepot(Depot):
    """Orders with times. Its metrics come from each order's own times, and from no running sum."""

    def __init__(self, walls, listed, times, pool, robots, rule):
        super().__init__(walls, listed, pool, robots, rule)
        by_time = sorted(zip(times, listed, strict=True), key=lambda pair: pair[0])
        self.log = [Order(stops, number, time) for number, (time, stops) in enumerate(by_time)]
        self.picked_up, self.delivered = {}, {}

    def step(self, positions):
        served = [order for order in self.orders if order]
        finishers = super().step(positions, None)
        for order in served:
            if order.visited:
                self.picked_up.setdefault(order, self.time)
            if order.visited == len(order.stops):
                self.delivered[order] = self.time
        return finishers

    def queued(self):
        return [order for order in self.log[self.entered :] if order.time <= self.time]

    def dispatch(self, positions, arrivals=None, finishers=()):
        entering = self.queued()[: self.pool.count(None)]
        for order in entering:
            self.pool[self.pool.index(None)] = order
        self.entered += len(entering)
        if finishers or entering:
            self.assign(positions)

    def metrics(self):
        released = [order for order in self.log if order.time <= self.time]
        waits = [self.picked_up.get(order, self.time) - order.time for order in released]
        services = [time - order.time for order, time in self.delivered.items()]
        left = len(self.log) - len(self.delivered)
        return {
            "wait": sum(waits) / len(waits),
            "backlog": sum(waits) / self.time,
            "service_time": sum(services) / len(services),
            "served": len(services) / len(released),
            "lost": 0,
            "unfinished": left,
            "makespan": float("nan") if left else max(self.delivered.values()),
        }
