"""How long work shows its progress."""

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress


def progress_bar(wanted: bool = True) -> Progress:
    """In a notebook, or on standard error if that is a terminal."""
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    errors = Console(stderr=True)
    shown = wanted and (errors.is_terminal or errors.is_jupyter)
    errors.quiet = not shown  # an older rich ends even a disabled bar with a newline
    return Progress(*columns, console=errors, transient=True, disable=not shown)
