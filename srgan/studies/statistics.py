"""The one interval and the one verdict."""

import math
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import scipy  # Its parts load when they are used, and `eyes track` uses none.

# With fewer, even a clean sweep happens by chance in over 5% of trials, whatever the data are like.
FEWEST_UNITS = 6
_POWER_FACTOR = 2.8  # Standard errors that a difference needs, to be found four times in five.


class Verdict(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    SAME = "no difference that matters"
    TOO_FEW = "too few to judge"


class Difference(NamedTuple):
    gain: float  # Above zero is better.
    low: float  # The interval. NaN where there are too few units for one.
    high: float
    units: int
    verdict: Verdict
    needed: int  # About how many units would do, if these are too few.


def difference(
    gains: Sequence[float] | np.ndarray, matters: float, span: float = 0, rivals: int = 1
) -> Difference:
    """Student's 95% interval for the mean of one gain from each independent unit.

    `matters` is the least gain worth having. `span` is that between no and yes, for such data.
    The interval is widened for the choice of the best among `rivals` (Bonferroni).
    """
    values = np.asarray(gains, float)
    count, untied = len(values), int(np.count_nonzero(values))
    gain = float(values.mean()) if count else math.nan
    spread = float(values.std(ddof=1)) if count > 1 else 0
    needed = _needed(count, untied, abs(gain), spread, matters, span)
    if count < FEWEST_UNITS:
        return Difference(gain, math.nan, math.nan, count, Verdict.TOO_FEW, needed)
    reach = float(scipy.special.stdtrit(count - 1, 1 - 0.025 / rivals)) * spread / math.sqrt(count)
    if untied < FEWEST_UNITS:
        # Ties say little of the spread: what was not seen in n tries may still happen 3 times in n.
        reach = max(reach, 3 * span / count, abs(gain) * 1.01)
    low, high = gain - reach, gain + reach
    if -matters < low and high < matters:
        verdict = Verdict.SAME
    elif low > 0 or high < 0:
        verdict = Verdict.BETTER if gain > 0 else Verdict.WORSE
    else:
        verdict = Verdict.TOO_FEW
    return Difference(gain, low, high, count, verdict, needed)


def _needed(
    count: int, untied: int, size: float, spread: float, matters: float, span: float
) -> int:
    """To tell the gain from zero or from `matters`, whichever is further."""
    if not count:
        return FEWEST_UNITS
    estimate = (_POWER_FACTOR * spread / max(size, matters - size)) ** 2
    if span and untied < FEWEST_UNITS:
        estimate = max(estimate, FEWEST_UNITS * count / untied if untied else 3 * span / matters)
    estimate = max(estimate, FEWEST_UNITS, 1.2 * count)
    step = 10 ** max(0, math.floor(math.log10(estimate)) - 1)  # Two digits are all that is known.
    return math.ceil(estimate / step) * step
