"""Amounts summed over periods of whole days, for plots."""

import math
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ck_node import results
from ck_node.machine import times

MAX_PERIODS = 90
EARLIEST = 946_684_800  # the year 2000. A time before it or after now comes from a wrong clock, and joins an end.


def by_period(at: NDArray[np.float64], amounts: Mapping[str, NDArray[Any]], now: float) -> results.Periods:
    """Periods of `days` each, from local midnight, that cover the first of `at` up to `now`."""
    if not len(at):
        return {"periods": [], "days": 1}
    first = date.fromtimestamp(at[at >= EARLIEST].min(initial=now))
    span = (date.fromtimestamp(now) - first).days + 1
    days, midnight = math.ceil(span / MAX_PERIODS), datetime(first.year, first.month, first.day)
    starts = [(midnight + timedelta(days=day)).timestamp() for day in range(0, span, days)]
    period = np.searchsorted(starts[1:], at, side="right")
    sums = {name: np.bincount(period, amount, len(starts)) for name, amount in amounts.items()}
    return {
        "periods": [
            {"start": times.iso(start)} | {name: int(sums[name][index]) for name in sums}
            for index, start in enumerate(starts)
        ],
        "days": days,
    }
