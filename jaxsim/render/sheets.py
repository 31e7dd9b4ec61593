"""What the heat map and the chart of rates share: white sheets with headings and axes."""

import functools
import itertools

from PIL import Image, ImageDraw, ImageFont

from jaxsim.render import style

MARGIN, HEADING_HEIGHT = 16, 30  # pixels
LARGE, SMALL = 18, 13  # sizes of text


class Sheet:
    def __init__(self, width: int, height: int) -> None:
        self.image = Image.new("RGB", (width, height), style.WHITE)
        self.pen = ImageDraw.Draw(self.image)

    def write(self, x: float, y: float, text: str, size: int = SMALL, anchor: str = "la") -> None:
        self.pen.text((x, y), text, style.INK, _font(size), anchor)


def stacked(images: list[Image.Image]) -> Image.Image:
    """One above the other."""
    tops = [0, *itertools.accumulate(image.height for image in images)]
    sheet = Sheet(max(image.width for image in images), tops.pop())
    for image, top in zip(images, tops, strict=True):
        sheet.image.paste(image, (0, top))
    return sheet.image


def round_numbers(first: int, last: int, most: int) -> range:
    """For an axis: about `most` or fewer, from `first` to `last`."""
    gaps = (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
    gap = next(gap for gap in gaps if gap * max(most, 1) >= last - first)
    return range(first + -first % gap, last + 1, gap)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def steps_in_words(steps: range) -> str:
    if len(steps) > 1:
        return f"steps {steps[0]:,} to {steps[-1]:,}"
    return f"step {steps[0]:,}" if steps else "no steps"


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
