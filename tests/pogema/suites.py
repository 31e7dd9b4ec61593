"""Files in the form of the benchmark's."""

import numpy as np

from jaxsim.pogema.suites import SUITES


def write_suite(folder, suite, maps):
    """`maps` holds the rows of each map, by name."""
    path = folder / SUITES[suite].folder / "maps.yaml"
    path.parent.mkdir(parents=True)
    blocks = ("\n  ".join([f'"{name}": |-', *rows]) for name, rows in maps.items())
    path.write_text("\n".join(blocks) + "\n")
    return path


def random_rows(seed, height, width, density=0.3):
    """Dense enough to have many regions, some of one cell."""
    walls = np.random.default_rng(seed).random((height, width)) < density
    return ["".join(row) for row in np.where(walls, "#", ".")]
