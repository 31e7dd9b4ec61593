"""MAgent2's battle in plain loops, one agent at a time. It shares no code with the task."""

import dataclasses
import itertools

import numpy as np

_AROUND = list(itertools.product(range(-2, 3), repeat=2))
MOVES = [(down, right) for down, right in _AROUND if down**2 + right**2 <= 4]
ATTACKS = [(down, right) for down, right in _AROUND if 0 < down**2 + right**2 <= 2]


@dataclasses.dataclass
class World:
    walls: np.ndarray
    cells: list[tuple[int, int]]
    teams: list[int]
    health: list[int]  # in tenths, and 0 for the dead

    def holders(self):
        return {cell: agent for agent, cell in enumerate(self.cells) if self.health[agent]}

    def beside(self, agent, step):
        return self.cells[agent][0] + step[0], self.cells[agent][1] + step[1]

    def is_over(self):
        return len({self.teams[agent] for agent in self.holders().values()}) < 2

    def step(self, actions, order):
        """The rewards. Attacks are made in the `order` of agents, and then moves by index."""
        holders = self.holders()
        rewards = [-0.005 * (health > 0) for health in self.health]
        bonuses = [0.0] * len(rewards)
        for agent in order:
            if actions[agent] < len(MOVES) or agent not in holders.values():
                continue
            rewards[agent] -= 0.1
            cell = self.beside(agent, ATTACKS[actions[agent] - len(MOVES)])
            victim = holders.get(cell, agent)
            if self.teams[victim] == self.teams[agent]:
                continue
            self.health[victim] -= 20
            if self.health[victim] < 0:
                del holders[cell]
                self.health[victim], rewards[victim] = 0, -0.1
                rewards[agent] += 5
            else:
                bonuses[agent] = 0.2
        for agent in sorted(holders.values()):
            self.health[agent] = min(self.health[agent] + 1, 100)
            if actions[agent] < len(MOVES):
                cell = self.beside(agent, MOVES[actions[agent]])
                if self.shows(cell) and not self.walls[cell] and cell not in holders:
                    holders[cell] = holders.pop(self.cells[agent])
                    self.cells[agent] = cell
        return np.add(rewards, bonuses)

    def shows(self, cell):
        return all(0 <= place < side for place, side in zip(cell, self.walls.shape, strict=True))

    def observe(self, radius):
        """uint8 [N, 5, 2r+1, 2r+1]."""
        holders, side = self.holders(), 2 * radius + 1
        seen = np.zeros((len(self.cells), 5, side, side), np.uint8)
        for agent, (row, col) in itertools.product(holders.values(), np.ndindex(side, side)):
            cell = self.beside(agent, (row - radius, col - radius))
            if (row - radius) ** 2 + (col - radius) ** 2 <= radius**2 and self.shows(cell):
                seen[agent, 0, row, col] = self.walls[cell]
                if (other := holders.get(cell)) is not None:
                    first = 1 if self.teams[other] == self.teams[agent] else 3
                    seen[agent, first : first + 2, row, col] = 1, self.health[other]
        return seen
