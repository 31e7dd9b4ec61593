"""The check that the `train` extra is installed."""

from importlib.util import find_spec


class MissingExtra(ModuleNotFoundError, ValueError):
    """Also a `ValueError`, which the commands print without a traceback."""


def require_extra(training: bool = False) -> None:
    if training and find_spec("fcntl") is None:
        systems = "Linux or macOS on Apple silicon"
        raise MissingExtra(f"training needs {systems}, whose fcntl locks a run's folder")
    for module in ("optax", "orbax", "tensorboardX") if training else ("optax", "orbax"):
        if find_spec(module) is None:
            raise MissingExtra(
                f"training and checkpoints need {module}, which is not installed. "
                'Run pip install ".[train]"'
            )
