"""How much an attempt may raise the cost, so that the search gets out of local optima."""

import math

import numpy as np
from numpy.typing import NDArray

# Each cooling ends at this many times the age of the one before, and the last ends at the limit.
# So there is a good plan at any time, and the search is not hot for days if its limit is a year.
_GROWTH = 8
# Where agents are hardly delayed, a little heat already undoes all that was gained.
_COOLEST, _PER_DELAY, _HOTTEST = 1.0, 0.8, 10.0
# The attempts for each agent below which a cooling is too short to repay any heat, and from which
# it starts at the hottest.
_FEW, _MANY = 20, 1000


def temperature(progress: float, attempts: int, delays: NDArray[np.int32]) -> float:
    """The mean allowance, after `attempts` have used the share `progress` of the limit."""
    if not 0 < progress < 1:
        return 0
    end = float(_GROWTH) ** math.ceil(math.log(progress, _GROWTH))
    per_agent = max(attempts * end / progress / len(delays), _FEW)
    warmth = min(math.log(per_agent / _FEW) / math.log(_MANY / _FEW), 1)
    to_go = max(1 - progress / end, 0) * _GROWTH / (_GROWTH - 1)
    return min(_HOTTEST, _COOLEST + _PER_DELAY * float(delays.mean())) * warmth * to_go
