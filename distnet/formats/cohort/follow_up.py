"""Each patient's time, event and entry, and whether they give true curves."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from distnet.arrays import Array
from distnet.formats.account import Account, shown
from distnet.formats.cohort.dates import DATE, days_of
from distnet.formats.cohort.records import Records, listed_columns, patient_column
from distnet.formats.cohort.statuses import events_of
from distnet.formats.cohort.survival import OF_PATIENT, Place, Survival, SurvivalError
from distnet.formats.files import beside
from distnet.formats.labels import match, patient_of
from distnet.formats.tables import MISSING, EmptyTableError, Table, open_table

DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
# TCGA's and Xena's tables count days without saying so.
_IN_DAYS = ("bcr_patient_barcode", "_OS_IND", "days_to_death")
_WITHOUT = {"endpoint": "none"}


def row_times(survival: Survival, records: Mapping[Table, Records]) -> dict[str, Array]:
    """The `time` and `event` of each row of the table, and any `start` and `entry` of their own."""
    own, roles = records[survival.table], survival.roles
    places = [p for role in roles.keys() - {"event"} for p in roles[role][: 99 ** (role == "last")]]
    values = dict(zip(places, _parsed(survival, places, records), strict=True))
    found = {role: values[roles[role][0]] for role in roles.keys() - {"event", "last"}}
    if "event" in roles:
        event = events_of(survival, own.cells)
    else:
        event = 1.0 * ~match(own.cells[roles["death"][0][1]], MISSING)
    if "death" in roles:
        death, seen = found.pop("death"), [values[place] for place in roles.get("last", ())]
        last = np.fmax.reduce([_followed_beside(own, "start" not in roles), *seen])
        found["time"] = np.where(event == 1, death, last)
        if roles["death"][0] not in roles.get("last", ()):
            found["time"][(event == 0) & (death > 0)] = np.nan
            found["is_contradictory"] = (event == 0) & (death > 0)
    return found | {"event": event}


def follow_up(
    survival: Survival, rows: dict[str, Array], records: Mapping[Table, Records], owners: pd.Series
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Each patient's last visit among its best rows, and the attributes that describe them.

    `owners` gives the patient of each sample, where a study's other table goes by sample.
    """
    own, time, event = records[survival.table], rows["time"], rows["event"]
    is_usable = np.isfinite(time) & (time >= 0) & ~np.isnan(event)
    best = own.best(first=~is_usable)
    last = own.best(-np.nan_to_num(time, nan=-np.inf), -np.nan_to_num(event, nan=-1), rows=best)
    table = pd.DataFrame({"time": own.least(time, last), "event": own.least(event, last)})
    first_event = own.least(np.where(is_usable & (event == 1), time, np.nan), best)
    reasons = {"survivals on which a patient's rows disagree": first_event < table["time"]}
    if "is_contradictory" in rows:
        reasons["living patients with a time of death"] = own.least(~rows["is_contradictory"]) == 0
    table = table.assign(**reasons).set_axis(own.patients)
    if len(owners) and not owners.index.isin(own.patients).any():
        table = table.reindex(owners).set_axis(owners.index)
    for role in rows.keys() & OF_PATIENT:
        other = records[survival.roles[role][0][0]]
        earliest = pd.Series(other.least(rows[role]), other.patients)
        is_by_owner = len(owners) and not owners.index.isin(other.patients).any()
        table[role] = earliest.reindex(owners if is_by_owner else table.index).to_numpy()
    if "start" in table:
        start = table.pop("start")
        table = table.assign(**{n: table[n] - start for n in ("time", "entry") if n in table})
    unit = _unit(survival)
    if "entry" in table and unit and not survival.facts.get("dated"):
        table["entry"] *= DAYS_IN[survival.unit("entry") or unit] / DAYS_IN[unit]
    elif "entry" not in table and survival.facts.get("delayed"):
        cause = (
            "These patients entered when they were sequenced, and without that time survival comes "
            "out too long. Join dx_cpt_rep_mos, from the table of panel tests, to this one."
        )
        raise SurvivalError(own.table.name, cause, {"entry_column": "none"})
    names = {role: shown(survival.name(role)) for role in survival.roles}
    own.table.account.note(
        f"Survival is {' or '.join(names[r] for r in ('time', 'death', 'last') if r in names)}"
        + f" since {names.get('start')}" * ("start" in names)
        + f" ({unit or 'in no stated unit: --time-unit gives one'})"
        + f", with {names.get('event', 'a time of death')} as the event"
        + f" and delayed entry at {names.get('entry')}" * ("entry" in names)
        + "."
    )
    return table, {"time_unit": unit, "endpoint": survival.endpoint or survival.name("event")}


def usable(table: pd.DataFrame, account: Account) -> pd.DataFrame:
    """`time`, `event` and any `entry`, NaN where unusable. Other columns are reasons for that."""
    kept = table[[name for name in ("time", "event", "entry") if name in table]]
    time, event = kept["time"].to_numpy(), kept["event"].to_numpy()
    reasons = {str(why): (table[why] == 1).to_numpy() for why in table if why not in kept}
    reasons |= {
        "survivals without a time": np.isnan(time),
        "negative or infinite times": np.isinf(time) | (time < 0),
        "survivals without a status": np.isnan(event),
    }
    is_kept = account.kept_despite(reasons)
    _require_true_curves(time, event, is_kept, account)
    if "entry" in kept:
        entry = kept["entry"].to_numpy()
        late = {
            "survivals without a time of entry": is_kept & ~(entry >= 0),
            "survivals that end by their entry": is_kept & (entry >= time) & (entry > 0),
        }
        is_followed = is_kept & account.kept_despite(late)
        if 2 * is_followed.sum() < is_kept.sum():
            cause = "Most entries are missing, or no earlier than the time. Are they on its scale?"
            raise SurvivalError(account.source, cause, {"entry_column": "none"})
        is_kept = is_followed
    return kept.mul(np.where(is_kept, 1, np.nan), axis=0)


def _require_true_curves(time: Array, event: Array, is_kept: Array, account: Account) -> None:
    """Curves of those who had the event, without those who did not, would all fall to zero."""
    if not is_kept.any():
        counts = ", ".join(f"{count:,} {why}" for why, count in account.left_out.items())
        raise SurvivalError(account.source, f"It has no usable survival ({counts}).", _WITHOUT)
    dead, living, has_time = event == 1, event == 0, is_kept & (time > 0)  # 0 is no follow-up
    n_lost, lack = np.count_nonzero(living & ~has_time), "a time"
    is_biased = dead.any() and living.any() and 2 * has_time[living].mean() < has_time[dead].mean()
    if not living.any():
        n_lost, lack = np.count_nonzero(~dead & (time >= 0)), "a status"
        is_biased = n_lost > max(1, 0.1 * dead.sum())
    if is_biased:
        cause = (
            f"{n_lost:,} patients without an event lack {lack}, so curves would show little but "
            "those who died. Give their last follow-up; for a table from GDC, put its "
            "follow_up.tsv beside it. Or read the other columns alone."
        )
        raise SurvivalError(account.source, cause, _WITHOUT)


def _parsed(
    survival: Survival, places: list[Place], records: Mapping[Table, Records]
) -> list[Array]:
    texts = [records[table].cells[column] for table, column in places]
    if survival.facts.get("dated"):
        return days_of(texts, survival.table)
    if "start" in survival.roles:  # GENIE hides the ages of the oldest and the youngest
        return [pd.to_numeric(text, errors="coerce").astype(float) for text in texts]
    for (table, column), text in zip(places, texts, strict=True):
        if match(text, f"^({DATE.pattern})$").any():
            cause = f"{shown(table.columns[column])} holds dates. From which date do they count?"
            starts = [table.columns[c] for c in listed_columns(table, "start_dates")] or ["COLUMN"]
            raise SurvivalError(table.name, cause, {"start_column": starts[0]})
    return [_numbers(*place) for place in places]


def _numbers(table: Table, column: int) -> Array:
    return np.concatenate([rows.numbers(column, True) for rows in table.rows()])


def _unit(survival: Survival) -> str:
    if survival.facts.get("dated"):
        return "days"
    is_tcga = survival.table.find(*_IN_DAYS) is not None or "_PATIENT" in survival.table.columns
    named = survival.unit("time") if "time" in survival.roles else ""
    return (
        survival.table.obey("time_unit") or survival.facts.get("unit") or named or "days" * is_tcga
    )


def _followed_beside(own: Records, is_in_days: bool) -> Array:
    """For each row, the patient's last day in the follow_up.tsv that GDC puts beside the table."""
    nothing, table = np.full(len(own.position), np.nan), own.table
    found = beside(table.name, r"follow_up\.tsv(\.gz)?$") if not table.is_frame else []
    try:
        visits = open_table(found[0], table.options, True) if found and is_in_days else None
    except EmptyTableError:
        return nothing
    if visits is None or not (days := listed_columns(visits, "last_days")):
        return nothing
    if (patient := patient_column(visits, cells := visits.whole(), own.patients)) is None:
        return nothing
    seen = pd.Series(np.fmax.reduce([_numbers(visits, column) for column in days]))
    last = seen.groupby(patient_of(cells[patient])).max()
    table.account.note("The last visits in follow_up.tsv, beside it, count as follow-up.")
    return last.reindex(patient_of(own.cells[own.patient_column])).to_numpy(float)
