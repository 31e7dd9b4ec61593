"""Text, pictures and replays of any task, made from its `Env.scene` with no display."""

from jaxsim.render._image import to_rgb
from jaxsim.render._recording import Recording, record
from jaxsim.render._text import to_text

__all__ = ["Recording", "record", "to_rgb", "to_text"]
