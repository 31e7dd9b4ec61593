"""A recording as the file that a suffix asks for."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from jaxsim.files.reading import FileError, FilePath
from jaxsim.files.writing import write_atomically
from jaxsim.formats.recording import Arrays, Caption
from jaxsim.inputs.values import as_array, as_count, as_scalar
from jaxsim.render.activity import count_activity
from jaxsim.render.frames import frame_of
from jaxsim.render.gif import gif_pieces
from jaxsim.render.image import cell_side, draw
from jaxsim.render.replay_page import page

FPS = 10
# The options that each kind of file takes.
_OPTIONS = {
    ".html": ("fps",),
    ".gif": ("fps", "cell_size"),
    ".png": ("step", "heat_map", "rates", "steps", "cell_size"),
}


class Options(NamedTuple):
    """Those of `Recording.export`."""

    step: int | None
    heat_map: bool
    rates: bool
    steps: tuple[int, int] | None
    cell_size: int | None
    fps: float | None


def require_recording_path(path: FilePath) -> None:
    if Path(path).suffix.lower() in _OPTIONS:
        advice = "give it another suffix, such as .rec, and make this file from it with jaxsim view"
        raise FileError(path, None, f"a recording is no picture or page: {advice}")


def export(caption: Caption, arrays: Arrays, path: FilePath, options: Options) -> None:
    suffix, last = Path(path).suffix.lower(), len(arrays["positions"]) - 1
    _require_options_apply(path, suffix, options)
    step = as_count("step", options.step or 0, -last - 1, last)
    steps = _range_of((0, last) if options.steps is None else options.steps, last)
    # Browsers slow down a GIF that is any faster.
    fps = float(as_scalar("fps", FPS if options.fps is None else options.fps, np.float64, 0.1, 50))
    side = cell_side(arrays["walls"].shape[1:], options.cell_size)

    if options.heat_map or options.rates:
        _export_summary(caption, arrays, Path(path), options, steps, side)
        return
    with write_atomically(path) as file:
        if suffix == ".html":
            file.write(page(caption, arrays, fps).encode())
        elif suffix == ".gif":
            file.writelines(gif_pieces(arrays, side, fps))
        else:
            Image.fromarray(draw(frame_of(arrays, step), side)).save(file, "PNG")


def _require_options_apply(path: FilePath, suffix: str, options: Options) -> None:
    if suffix not in _OPTIONS:
        raise FileError(path, None, "the name must end in .html, .gif or .png")
    switches = {"heat_map": options.heat_map or None, "rates": options.rates or None}
    for name, value in (options._asdict() | switches).items():
        if value is not None and name not in _OPTIONS[suffix]:
            words = name.replace("_", " ")
            raise FileError(path, None, f"the {words} option does not apply to {suffix} files")
    is_summary = options.heat_map or options.rates
    if is_summary and options.step is not None:
        raise ValueError("a heat map or a chart of rates takes no step: give it a range as steps")
    if not is_summary and options.steps is not None:
        raise ValueError("a range of steps needs the heat map option or the rates option")
    if options.rates and not options.heat_map and options.cell_size is not None:
        raise ValueError("a chart of rates has no cells, so it takes no cell size")


def _range_of(steps: tuple[int, int], last_step: int) -> range:
    """From the first to the last, without step 0, which is only the start."""
    if as_array("steps", steps).shape != (2,):
        raise ValueError(f"steps must be a first and a last step, got {steps!r:.60}")
    ends = (as_count("each of the steps", end, -last_step - 1, last_step) for end in steps)
    first, last = (end % (last_step + 1) for end in ends)
    if first > last:
        raise ValueError(f"the first of the steps, {first:,}, comes after the last, {last:,}")
    return range(max(first, 1), last + 1)


def _export_summary(
    caption: Caption, arrays: Arrays, path: Path, options: Options, steps: range, side: int
) -> None:
    # Matplotlib would slow the start of every command.
    from jaxsim.render.heat import HeatMap
    from jaxsim.render.summary import draw_summary

    heat = HeatMap(frame_of(arrays, steps.start - 1)["walls"], side) if options.heat_map else None
    draw_summary(path, count_activity(caption, arrays, steps), heat, bool(options.rates))
