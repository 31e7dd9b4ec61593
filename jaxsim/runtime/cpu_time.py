"""The processor time that work takes, beside the time that passes."""

import os
import time


def cpu_time() -> float:
    """Seconds so far, of all of this process's threads and of its children that have ended."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system
