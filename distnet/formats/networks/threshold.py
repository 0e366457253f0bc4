"""`--min-score`."""

import numpy as np

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import Account


class Threshold:
    """A least score, which must be on the scale of the scores that it has seen."""

    def __init__(self, least: float) -> None:
        self.least, self.reason = least, f"edges that score below {least:g}"
        self._low, self._high = np.inf, -np.inf

    def fails(self, scores: Array) -> Array:
        self._low = float(np.nanmin(scores, initial=self._low))
        self._high = float(np.nanmax(scores, initial=self._high))
        return ~(scores >= self.least)

    def require_same_scale(self, account: Account) -> None:
        """STRING scores to 1000 in its files, and to 1 on its site."""
        scale = f"The scores of {account.source} run from {self._low:g} to {self._high:g}"
        if self.least > self._high:
            hint = f", such as {self.least / 1000:g}" * (self._high <= 1 < self.least <= 1000)
            effect = "keeps no edge"
        elif 0 < self.least < 1 < 100 < self._high and self._low >= 1:
            hint, effect = f", such as {self.least * 1000:g}" * (self._high <= 1000), "does nothing"
        else:
            return
        raise InputError(
            f"{scale}, so --min-score {self.least:g} {effect}. Give one on that scale{hint}."
        )
