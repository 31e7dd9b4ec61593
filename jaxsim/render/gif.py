"""An animation, written frame by frame so that its length costs no memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import GifImagePlugin, Image

from jaxsim.formats.recording import Arrays
from jaxsim.render.frames import each_frame
from jaxsim.render.image import layout, mosaic
from jaxsim.render.tiles import palette, tile

_KEEP_FRAME = 1  # the GIF disposal method that lets a frame show through the next
_PAUSE_MS = 1000  # on the last frame


def gif_pieces(arrays: Arrays, side: int, fps: float) -> Iterator[bytes]:
    """The bytes of a looping GIF. Cells that have not changed are transparent."""
    clear = len(palette())
    clear_tile = np.full((side, side, 1), clear, np.uint8)
    last_step, step_ms = len(arrays["positions"]) - 1, 10 * round(100 / fps)
    before: Any = None
    for step, frame in enumerate(each_frame(arrays)):
        looks, places = layout(frame, side)
        shown = np.array(looks, np.int64)[places]
        if step:
            places[shown == before] = len(looks)
        before = shown
        tiles = [*(tile(look, side, True) for look in looks), clear_tile]
        image = Image.fromarray(mosaic(tiles, places)[..., 0])
        image.putpalette(palette().tobytes() + bytes(3))
        if not step:
            yield from GifImagePlugin.getheader(image, info={"loop": 0})[0]
        yield from GifImagePlugin.getdata(
            image,
            duration=step_ms + _PAUSE_MS * (step == last_step),
            disposal=_KEEP_FRAME,
            transparency=clear,
        )
    yield b";"
