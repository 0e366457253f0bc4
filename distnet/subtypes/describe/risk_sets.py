"""Who is at risk when: what every survival statistic is a sum over.

`follow_up` has a row for each patient, with `time` and `event` (boolean). It may have `entry`, the
time after which the patient was observed, and `stratum`, a number from 0.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from distnet.arrays import Array


@dataclass(frozen=True)
class RiskSets:
    """A moment is a time at which a stratum has an event. They are in order of stratum and time.

    A patient is at risk where entry < t ≤ time, which is at the moments `first` to `stop` - 1.
    An entry of 0 is no delay, so it admits an event at time 0.
    """

    time: Array  # (moment,)
    first: Array  # (patient,)
    stop: Array
    event: Array

    @classmethod
    def of(cls, follow_up: pd.DataFrame) -> Self:
        time, event = follow_up["time"].to_numpy(), follow_up["event"].to_numpy()
        times = np.unique(time[event])
        start = np.zeros(len(time), np.int64)
        if "stratum" in follow_up:
            start += follow_up["stratum"].to_numpy(np.int64) * (len(times) + 1)
        end = start + np.searchsorted(times, time, "right")
        if "entry" in follow_up:
            entry = follow_up["entry"].to_numpy()
            start += np.searchsorted(times, entry, "right") * (entry > 0)
        moments = np.unique(end[event])
        first, stop = (np.searchsorted(moments, key, "right") for key in (start, end))
        return cls(times[moments % (len(times) + 1) - 1], first, stop, event)

    def of_patients(self, rows: Array) -> "RiskSets":
        """Some of the patients, at the same moments."""
        return RiskSets(self.time, self.first[rows], self.stop[rows], self.event[rows])

    def at_risk(self, values: Array | None = None) -> Array:
        """For each moment, the number of patients at risk, or the sum of their values."""
        change = np.bincount(self.stop, values, len(self.time) + 1)
        if self.first.any():
            change -= np.bincount(self.first, values, len(change))
        return change[:0:-1].cumsum()[::-1]

    def events(self, values: Array | None = None) -> Array:
        """For each moment, the number of patients with an event, or the sum of their values."""
        return np.bincount(self.stop * self.event, values, len(self.time) + 1)[1:]

    def while_at_risk(self, values: Array) -> Array:
        """For each patient, the sum of the values of the moments at which it is at risk."""
        total = np.append(0, values.cumsum())
        return total[self.stop] - total[self.first]

    def at_event(self, values: Array) -> Array:
        """For each patient, the value of the moment of its event; 0 for the censored."""
        return np.append(0, values)[self.stop * self.event]
