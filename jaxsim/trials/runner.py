"""The one runner. Every experiment builds trials, and this plays them."""

import contextlib
import dataclasses
import functools
import itertools
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax

from jaxsim.policies.driver import OnProgress
from jaxsim.runtime.callbacks import callback_failure, silent_callback_log
from jaxsim.runtime.compilations import releasing_compilations
from jaxsim.runtime.interrupts import rescuing, saving, watching_ctrl_c
from jaxsim.trials.progress import progress_bar

Row = dict[str, Any]
_INVALID = "chose actions out of range, or had only NaN for scores, and those agents waited"

_warn_the_user = functools.partial(warnings.warn, stacklevel=4)  # at the public function's call


class Trial(NamedTuple):
    """The work behind one row."""

    policy_name: str
    play: Callable[[OnProgress], tuple[Row, bool]]  # the row, and whether an action was invalid
    row_of_error: Callable[[Exception], Row] | None = None  # without it, an error ends the run
    size: int = 1  # what it counts for in the progress bar


@dataclasses.dataclass(frozen=True)
class Runner:
    progress: bool = True
    warn: Callable[[str], None] = _warn_the_user
    # It is given the finished rows, if there are any, even after Ctrl-C or an error.
    on_end: Callable[[list[Row]], None] = lambda rows: None

    def run(
        self, trials: Sequence[Trial], save: Callable[[list[Row]], None] = lambda rows: None
    ) -> list[Row]:
        """`save` is given the rows so far after each trial, so no way of stopping loses one."""
        rows: list[Row] = []
        bar, warn_once = progress_bar(self.progress), functools.cache(self.warn)
        starts = [0, *itertools.accumulate(trial.size for trial in trials)]
        task = bar.add_task("Playing", total=starts[-1])

        def on_progress(share: float) -> None:
            done = starts[len(rows)] + (share and share * trials[len(rows)].size)
            bar.update(task, completed=max(done, bar.tasks[0].completed))

        def end() -> None:
            bar.stop()
            if rows:
                self.on_end(rows)

        with bar, rescuing(end):
            try:
                for trial in releasing_compilations(trials):
                    row, has_invalid_actions = _play(trial, on_progress)
                    if has_invalid_actions:
                        row["notes"] = "; ".join(filter(None, [row.get("notes"), _INVALID]))
                    with saving():
                        rows.append(row)
                        save(rows)
                    on_progress(0)
                    if has_invalid_actions:
                        warn_once(f"the policy {trial.policy_name} {_INVALID}")
                    if row.get("reason") and trial.row_of_error is None:
                        warn_once(f"{trial.policy_name} left agents waiting: {row['reason']}")
            except Exception:
                end()
                raise
        with saving():
            end()
        return rows


def _play(trial: Trial, on_progress: OnProgress) -> tuple[Row, bool]:
    try:
        # Ctrl-C in a policy's callback must not pass for the policy's error.
        with watching_ctrl_c(), explaining_faults(trial.policy_name):
            return trial.play(on_progress)
    except Exception as error:  # a user's policy may raise anything
        if trial.row_of_error is None:
            raise
        return trial.row_of_error(error), False


@contextlib.contextmanager
def explaining_faults(name: str) -> Iterator[None]:
    """NumPy code that is traced, or that raises on the host, gives a message of one line."""
    try:
        with silent_callback_log():
            yield
    except (TypeError, jax.errors.JAXIndexError) as error:
        if "tracer" not in str(error).lower():
            raise
        cause, advice = str(error).partition("\n")[0], "Wrap NumPy code in jaxsim.host_policy"
        raise ValueError(f"the policy {name} cannot be compiled: {cause}. {advice}") from None
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if (failure := callback_failure(error)) is None:
            raise
        raise ValueError(f"the policy {name} failed at {failure}") from None
