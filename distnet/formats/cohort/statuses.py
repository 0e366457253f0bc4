"""Who had the event. A status is a listed word, or 0 and 1 where 1 cannot mean the opposite."""

import re

import numpy as np
import pandas as pd

from distnet.arrays import Array
from distnet.formats.account import examples, shown
from distnet.formats.cohort.survival import Survival, filled, refusal
from distnet.formats.labels import Coded, Names, as_arrow
from distnet.formats.layouts import declared, normalised, words
from distnet.formats.tables import is_missing

MAX_STATUSES = 8


def events_of(survival: Survival, cells: list[Names]) -> Array:
    """For each row 1 for an event, 0 if censored, and NaN where the status is missing."""
    table, name = survival.table, shown(survival.name("event"))
    codes, statuses = pd.factorize(cells[survival.roles["event"][0]], sort=True)
    keys = {status: _key(status) for status in statuses if not is_missing(status)}
    typed = table.obey("event_value") or ()
    if all(key in map(_key, typed) or _names_event(status) for status, key in keys.items()):
        # Beside nothing but events, these say that there was none, and are not missing.
        keys |= {status: _key(status) for status in statuses if status.lower() in ("none", "-")}
    if given := typed or survival.facts.get("event_value"):
        if absent := [value for value in typed if _key(value) not in keys.values()]:
            cause = f"--event-value {shown(absent[0])} is not in {name}: {examples(keys, 12)}."
            raise refusal(table.name, cause)
        meaning = {status: float(key in map(_key, given)) for status, key in keys.items()}
        censored = examples((status for status in keys if not meaning[status]), MAX_STATUSES)
        table.account.note(f"Censored: {censored or 'nobody'}.")
        return np.array([meaning.get(status, np.nan) for status in statuses])[codes]

    title, forms = normalised(survival.name("event")), declared()["words"]["endpoint_events"]
    usual = (normalised(name) for own in declared()["endpoints"] for name in filled(forms, own))
    is_doubtful = any(part in title for part in words("doubtful_event"))
    is_clear = "coded" in survival.facts or title in usual or not is_doubtful
    # A plain time is that to death if its statuses are about that.
    is_vital = any(normalised(s) in words("status_dead") | words("status_alive") for s in keys)
    is_overall = survival.endpoint == "OS" or (survival.facts.get("endpoint") == "" and is_vital)
    meaning = {status: _meaning(status, is_overall, is_clear) for status in keys}
    if np.isnan(list(meaning.values())).any():
        deaths = [status for status in keys if _by_word(status.rpartition(":")[2], True) == 1]
        choices = [deaths] if deaths else [[status] for status in sorted(keys, reverse=True)[:4]]
        cause = (
            f"{name} holds {examples(keys, MAX_STATUSES)}. Which are events? The rest are censored."
        )
        raise refusal(table.name, cause, *({"event_value": own} for own in choices))
    event = np.array([meaning.get(status, np.nan) for status in statuses])[codes]
    for column, title in enumerate(table.titles if is_overall else ()):
        if title in words("vital_columns") | words("event_columns"):
            is_dead = Coded.of([as_arrow(cells[column])]).map(lambda s: _by_word(s, True), float)
            if np.sum(is_dead == 1 - event) > np.sum(is_dead == event):
                cause = f"{name} says the opposite of {shown(table.columns[column])}."
                choices = [[status for status in keys if meaning[status] == m] for m in (0, 1)]
                raise refusal(table.name, cause, *({"event_value": c} for c in choices if c))
    return event


def _key(status: str) -> str:
    """One spelling for 1, 1.0 and 1,0, and for Dead and DEAD."""
    try:
        return f"{float(status.replace(',', '.')):g}"
    except ValueError:
        return normalised(status) or status


def _meaning(status: str, is_overall: bool, is_clear: bool) -> float:
    if coded := re.fullmatch(r"([01]) *:(.*)", status):  # as cBioPortal writes
        digit, told = float(coded[1]), _by_word(coded[2], is_overall)
        is_trusted = np.isnan(told) and is_clear and not is_overall
        return digit if told == digit or is_trusted else np.nan
    key = _key(status)
    if is_clear and key in {"1", "0"} | words("status_yes") | words("status_no"):
        return float(key == "1" or key in words("status_yes"))
    return _by_word(status, is_overall)


def _names_event(status: str) -> bool:
    return 1 in (_by_word(status, is_overall) for is_overall in (True, False))


def _by_word(status: str, is_overall: bool) -> float:
    event, censored = ("dead", "alive") if is_overall else ("relapsed", "free")
    word = normalised(status)
    if word in words("status_event") | words(f"status_{event}"):
        return 1.0
    return 0.0 if word in words("status_censored") | words(f"status_{censored}") else np.nan
