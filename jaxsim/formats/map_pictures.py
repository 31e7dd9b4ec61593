"""A floor plan as a picture, with a pixel for each cell."""

import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from jaxsim.files.reading import FileError, FilePath
from jaxsim.inputs.limits import MAX_SIDE

_SUFFIXES = ".png", ".pgm", ".pbm", ".ppm", ".bmp"


def is_picture(path: FilePath) -> bool:
    return Path(path).suffix.lower() in _SUFFIXES


def read_picture(path: FilePath) -> NDArray[np.bool_]:
    """The walls [H, W]: the pixels that are darker than mid-grey, on a white ground."""
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(path, formats=["PNG", "PPM", "BMP"]) as picture,
        ):
            if max(picture.size) > MAX_SIDE:
                raise ValueError(f"a map has at most {MAX_SIDE:,} cells a side")
            if picture.mode.startswith("I"):  # 16 bits, which a conversion would clip
                return np.asarray(picture) < 2**15
            ground = Image.new("RGBA", picture.size, "white")
            ground.alpha_composite(picture.convert("RGBA"))
            return np.asarray(ground.convert("L")) < 2**7
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or error
        raise FileError(path, None, f"cannot be read as a picture of a map: {cause}") from None
