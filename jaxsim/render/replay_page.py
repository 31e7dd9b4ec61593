"""One HTML file that holds a recording and the program that plays it."""

import base64
import html
import json
import string
from importlib import resources

from jaxsim.formats.recording import Arrays, Caption, encode
from jaxsim.render import style
from jaxsim.render.activity import STUCK_STEPS

MAX_PAGE_BYTES = 2**28  # of the arrays, which the browser unpacks whole
# They are joined into one module, in this order.
_SCRIPTS = (
    "recording.js",
    "events.js",
    "activity.js",
    "survey.js",
    "service.js",
    "history.js",
    "sprites.js",
    "board.js",
    "highlight.js",
    "elements.js",
    "legend.js",
    "heat.js",
    "rates.js",
    "finder.js",
    "panel.js",
    "player.js",
    "pointer.js",
    "keys.js",
    "controls.js",
)


def page(caption: Caption, arrays: Arrays, fps: float) -> str:
    if (size := sum(array.nbytes for array in arrays.values())) > MAX_PAGE_BYTES:
        raise ValueError(
            f"the recording takes {size / 2**20:,.0f} MiB of memory, and a page holds at most "
            f"{MAX_PAGE_BYTES // 2**20} MiB: record fewer steps, or make a GIF or a heat map"
        )
    _, *stream = encode(caption, arrays)
    looks = {name: value for name, value in vars(style).items() if name[0].isupper()}
    return string.Template(_source("index.html")).substitute(
        title=html.escape(caption.title or "jaxsim replay"),
        css=_source("page.css"),
        settings=json.dumps({"style": looks, "fps": fps, "stuckSteps": STUCK_STEPS}),
        recording=base64.b64encode(b"".join(stream)).decode(),
        script="\n".join(map(_source, _SCRIPTS)),
    )


def inline_frame(document: str) -> str:
    """For a notebook, whose own styles, scripts and keys must stay apart from the page's."""
    return (
        f'<iframe title="jaxsim replay" sandbox="allow-scripts" srcdoc="{html.escape(document)}" '
        'style="width: 100%; height: 680px; border: 0"></iframe>'
    )


def _source(name: str) -> str:
    return (resources.files("jaxsim.render") / "page" / name).read_text(encoding="utf-8")
