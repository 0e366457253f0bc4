"""Kaplan-Meier curves and log-rank tests. `follow_up` is as for `RiskSets`, with `subtype`."""

import itertools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from distnet.arrays import Array
from distnet.omics.kernels.discoveries import false_discovery_rates
from distnet.subtypes.describe.cox import chi_square
from distnet.subtypes.describe.risk_sets import RiskSets

Z_95 = special.ndtri(0.975)


def kaplan_meier(follow_up: pd.DataFrame) -> pd.DataFrame:
    """Survival at each event, with Greenwood's 95% limits on log(-log S). Strata are pooled."""
    sets = RiskSets.of(follow_up.drop(columns="stratum", errors="ignore"))
    at_risk, events = sets.at_risk(), sets.events()
    survival = np.cumprod(1 - events / at_risk)
    above_zero = np.where(survival > 0, survival, np.nan)
    variance = np.cumsum(events / at_risk / np.maximum(1, at_risk - events))
    width = np.exp(Z_95 * np.sqrt(variance) / -np.log(above_zero))
    counts = {"time": sets.time, "at_risk": at_risk, "events": events, "survival": survival}
    return pd.DataFrame(counts | {"lower": above_zero**width, "upper": above_zero ** (1 / width)})


@dataclass(frozen=True)
class LifeTable:
    """Each subtype's patients at risk at each moment, and its events."""

    subtypes: Array
    at_risk: Array  # (subtype, moment)
    events: Array

    @classmethod
    def of(cls, follow_up: pd.DataFrame) -> Self:
        sets, rows = RiskSets.of(follow_up), follow_up.groupby("subtype", observed=True).indices
        parts = [sets.of_patients(own) for own in rows.values()]
        at_risk = np.array([own.at_risk() for own in parts], np.int32)
        events = np.array([own.events() for own in parts], np.int32)
        return cls(pd.Index(list(rows)).to_numpy(), at_risk, events)

    def log_rank(self, rows: Any = slice(None)) -> tuple[float, int, float]:
        """The test of equal survival in these subtypes: statistic, degrees of freedom and p."""
        (moments,) = np.nonzero(self.events[rows].any(axis=0))
        at_risk, events = (part[rows].take(moments, 1) for part in (self.at_risk, self.events))
        total, deaths = at_risk.sum(axis=0), events.sum(axis=0)
        share = at_risk / total
        weighted = share * (deaths * (total - deaths) / np.maximum(1, total - 1))
        variance = np.diag(weighted.sum(axis=1)) - weighted @ share.T
        return chi_square(events.sum(axis=1) - share @ deaths, variance)

    def pairwise(self) -> pd.DataFrame:
        """The log-rank test of each two subtypes; NaN where no event compares them."""
        pairs = list(itertools.combinations(range(len(self.subtypes)), 2))
        statistic, _, p = np.array([self.log_rank(slice(a, b + 1, b - a)) for a, b in pairs]).T
        first, second = self.subtypes[np.array(pairs).T]
        table = pd.DataFrame({"subtype": first, "other": second, "statistic": statistic, "p": p})
        return table.assign(q=false_discovery_rates(table["p"].to_numpy()))
