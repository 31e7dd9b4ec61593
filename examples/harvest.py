"""A commons game: apples grow again only near others, and a beam sends a rival away for a time."""

import jax.numpy as jnp

import jaxsim
from jaxsim import grid

CORNER = """
    ############
    #AAA....A...
    #AA....AAA..
    #A....AAAAA.
    #......AAA..
    #..A....A...
    #.AAA.......
    #AAAAA...PPP
    #.AAA...PPP#
"""
FIRE = 7  # 0 waits, 1 to 4 step ahead, back, left and right, and 5 and 6 turn left and right


class HarvestParams(jaxsim.Params):
    tree_cells: jnp.ndarray | None = None  # bool [H, W]
    entry_cells: jnp.ndarray | None = None  # where agents come back


class HarvestState(jaxsim.State):
    headings: jnp.ndarray  # int32 [N]
    away: jnp.ndarray  # int32 [N]: the steps until an agent comes back
    apples: jnp.ndarray  # bool [H, W]
    lit: jnp.ndarray  # bool [H, W]


class Harvest(jaxsim.Env):
    params_type, num_actions, num_channels = HarvestParams, 8, 4
    window_view = grid.View(ahead=9, behind=1, sides=5)

    def start(self, key, scenario, state, params):
        headings = 1 + grid.random_integers(key, jnp.arange(self.num_agents), 4)
        apples = params.tree_cells & ~grid.occupancy(state.positions, state.present, self.size)
        away, lit = jnp.zeros_like(headings), jnp.zeros_like(apples)
        return HarvestState(**vars(state), headings=headings, away=away, apples=apples, lit=lit)

    def moves_of(self, state, actions):
        return grid.relative_moves(state.headings, actions)

    def move(self, key, state, actions, params):
        state = super().move(key, state, actions, params)
        cells, headings = state.positions, grid.turned(state.headings, actions - 3)
        taken = grid.occupancy(cells, state.present, self.size)
        beams = grid.beams(state.walls, cells, state.present, headings, actions == FIRE, length=5)
        away = jnp.where(beams.hit, 25, jnp.maximum(state.away - 1, 0))
        due = state.used & ~state.present & (away == 0)
        entries, back = grid.free_cells(key, params.entry_cells & ~taken & ~state.walls, due)
        luck = grid.random_integers(key, jnp.arange(taken.size).reshape(self.size), 256)
        grown = params.tree_cells & (luck < grid.count_near(state.apples, 2, round=True))
        state = state.replace(headings=headings, away=away, apples=(state.apples | grown) & ~taken)
        cells, present = jnp.where(back[:, None], entries, cells), state.present & ~beams.hit | back
        lit = grid.occupancy(beams.cells, beams.lit, self.size)
        return state.replace(positions=cells, present=present, lit=lit)

    def reward(self, before, actions, after, params):
        return grid.lookup(before.apples, after.positions) & before.present

    def window_layers(self, state):
        return [*super().window_layers(state), grid.Layer(state.apples), grid.Layer(state.lit)]

    def window_headings(self, state):
        return state.headings

    def scene(self, state):
        planes = jnp.stack([state.apples, state.lit])
        return super().scene(state).replace(planes=planes, plane_names=("apple", "beam"))


corner = jaxsim.text_map(CORNER, tree_cells="A", entry_cells="P")
orchard = {name: jnp.pad(each, ((0, 9), (0, 12)), "symmetric") for name, each in corner.items()}
jaxsim.register("Harvest-v0", Harvest, num_agents=7, **orchard)
