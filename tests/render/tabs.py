"""What a user sees and does in a tab that shows the replay page."""

import base64
import io

import numpy as np
from PIL import Image

from .scenes import WALL

PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True}


def wait_for_step(tab, step):
    tab.locator("#clock", has_text=f"Step {step} of").wait_for()


def drawn(tab):
    """The tab, once what was asked for is drawn."""
    tab.evaluate("new Promise(requestAnimationFrame)")
    return tab


def go_to(tab, step, agent=None):
    tab.fill("#scrub", str(step))
    if agent is not None:
        tab.fill("#agent", str(agent))
        tab.keyboard.press("Enter")
    drawn(tab)


def pixels_of(address):
    data = base64.b64decode(address.partition(",")[2])
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


def board(tab, canvas="#board"):
    return pixels_of(drawn(tab).eval_on_selector(canvas, "canvas => canvas.toDataURL()"))


def has(pixels, colour):
    return (pixels == colour).all(axis=-1)


def extent(pixels, colour):
    """The middle (x, y) and the width of all that has a colour."""
    rows, cols = np.nonzero(has(pixels, colour))
    return (cols.min() + cols.max()) / 2, (rows.min() + rows.max()) / 2, np.ptp(cols) + 1


def point_of(tab, row, col):
    """Finds a cell on the board from the one wall, on (1, 2)."""
    x, y, side = extent(board(tab), WALL)
    return {"x": x + (col - 2) * side, "y": y + (row - 1) * side}


def click_cell(tab, row, col):
    tab.click("#board", position=point_of(tab, row, col))
    drawn(tab)


def colours_at(pixels, *places):
    """At places (row, col), which may lie between the middles of cells."""
    x, y, side = extent(pixels, WALL)
    return [tuple(pixels[round(y + (r - 1) * side), round(x + (c - 2) * side)]) for r, c in places]


def terms(tab, id):
    """A list of terms and their values, as a dict."""
    texts = tab.locator(f"#{id} > *").all_inner_texts()
    return dict(zip(texts[::2], texts[1::2], strict=True))


def icon(tab, words):
    """The pixels of an entry's icon in the legend."""
    return board(tab, f"#legend li:text-is('{words}') canvas")


def legend(tab):
    return drawn(tab).locator("#legend li").all_inner_texts()
