"""Text, pictures and replays of any task, made from its `Env.scene` with no display."""

from jaxsim.render.image import to_rgb
from jaxsim.render.recording import Recording, record
from jaxsim.render.text import to_text

__all__ = ["Recording", "record", "to_rgb", "to_text"]
