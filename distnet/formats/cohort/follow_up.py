"""Each patient's time, event and entry, and whether they give true curves."""

import numpy as np
import pandas as pd
import xarray as xr

from distnet.arrays import Array
from distnet.formats.account import Account, shown
from distnet.formats.cohort.dates import DATE, days_of
from distnet.formats.cohort.records import Records, latest_first, listed_columns, patient_column
from distnet.formats.cohort.statuses import events_of
from distnet.formats.cohort.survival import Survival, refusal
from distnet.formats.files import beside
from distnet.formats.labels import Names, match, patient_of
from distnet.formats.tables import MISSING, EmptyTableError, Table, open_table

DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
# TCGA's and Xena's tables count days without saying so.
_IN_DAYS = ("bcr_patient_barcode", "_OS_IND", "days_to_death")
_WITHOUT = {"endpoint": "none"}


def follow_up(survival: Survival, records: Records) -> tuple[xr.Dataset, Array]:
    """Each patient's last visit among its best rows, and the time of every row."""
    table, roles, unit = survival.table, survival.roles, _unit(survival)
    if "delayed" in survival.facts and "entry" not in roles:
        cause = (
            "These patients entered when they were sequenced, and without that time survival comes "
            "out too long. Join dx_cpt_rep_mos, from the table of panel tests, to this one."
        )
        raise refusal(table.name, cause, {"entry_column": "none"})
    if "parameter" in roles and len(kinds := np.unique(records.cells[roles["parameter"][0]])) > 1:
        remedies = ({"keep_rows": f"{survival.name('parameter')}={kind}"} for kind in kinds[:4])
        raise table.refusal("Its rows are of several endpoints.", *remedies)
    times, found = _times(survival, records.cells), {}
    if "event" in roles:
        event = events_of(survival, records.cells)
    else:
        event = 1.0 * ~match(records.cells[roles["death"][0]], MISSING)
        # Some tables write 0 or -1 for the living.
        event[(times["death"] <= 0) & (times.get("last", 0) > 0)] = np.nan
    if "death" in roles:
        last = np.fmax(times.get("last", np.nan), _followed_beside(records, "start" not in roles))
        times["time"] = np.where(event == 1, times["death"], last)
        is_wrong = (
            (event == 0) & (times["death"] > 0) & (roles["death"][0] not in roles.get("last", ()))
        )
        found["living patients with a time of death"] = records.least(~is_wrong, records.rows) == 0
    start = records.least(times["start"], records.rows)[records.position] if "start" in roles else 0
    time = times["time"] - start
    is_usable = np.isfinite(time) & (time >= 0) & ~np.isnan(event)
    best = records.best(records.rows, ~is_usable, *records.tiers)
    last = records.best(best, latest_first(time), latest_first(event))
    found |= {"time": records.least(time, last), "event": records.least(event, last)}
    first_event = records.least(np.where(is_usable & (event == 1), time, np.nan), best)
    found["survivals on which a patient's rows disagree"] = first_event < found["time"]
    if "entry" in roles:
        own_unit = "" if "dated" in survival.facts else survival.unit("entry")
        scale = DAYS_IN[own_unit] / DAYS_IN[unit] if own_unit and unit else 1
        found["entry"] = scale * records.least(times["entry"] - start, records.rows)
    names = {role: shown(survival.name(role)) for role in roles}
    table.account.note(
        f"Survival is {' or '.join(names[r] for r in ('time', 'death', 'last') if r in names)}"
        + f" since {names.get('start')}" * ("start" in names)
        + f" ({unit or 'in no stated unit: --time-unit gives one'})"
        + f", with {names.get('event', 'a time of death')} as the event"
        + f" and delayed entry at {names.get('entry')}" * ("entry" in names)
        + "."
    )
    kept = usable(pd.DataFrame(found), table.account)
    attrs = {"time_unit": unit, "endpoint": survival.endpoint or survival.name("event")}
    return xr.Dataset({name: ("patient", kept[name].values) for name in kept}, attrs=attrs), time


def usable(table: pd.DataFrame, account: Account) -> pd.DataFrame:
    """`time`, `event` and any `entry`, NaN where unusable. Other columns are reasons for that."""
    kept = table[[name for name in ("time", "event", "entry") if name in table]]
    time, event = kept["time"].to_numpy(), kept["event"].to_numpy()
    reasons = {str(why): table[why].to_numpy() for why in table if why not in kept}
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
            raise refusal(account.source, cause, {"entry_column": "none"})
        is_kept = is_followed
    return kept.mul(np.where(is_kept, 1, np.nan), axis=0)


def _require_true_curves(time: Array, event: Array, is_kept: Array, account: Account) -> None:
    """Curves of those who had the event, without those who did not, would all fall to zero.

    Without most of those who had it, they would hardly fall.
    """
    if not is_kept.any():
        counts = ", ".join(f"{count:,} {why}" for why, count in account.left_out.items())
        raise refusal(account.source, f"It has no usable survival ({counts}).", _WITHOUT)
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
        raise refusal(account.source, cause, _WITHOUT)
    if dead.any() and living.any() and 2 * is_kept[dead].mean() < is_kept[living].mean():
        cause = (
            f"{np.count_nonzero(dead & ~is_kept):,} patients with an event lack its time, so "
            "curves would be too high. Give their times, such as days_to_death, or read the other "
            "columns alone."
        )
        raise refusal(account.source, cause, _WITHOUT)


def _times(survival: Survival, cells: list[Names]) -> dict[str, Array]:
    """Each row's number for each role that is a time; for `last`, the latest of its columns."""
    table = survival.table
    timed = {r: own for r, own in survival.roles.items() if r not in ("event", "parameter")}
    roles = {role: own if role == "last" else own[:1] for role, own in timed.items()}
    columns = [column for own in roles.values() for column in own]
    if "dated" in survival.facts:
        numbers = days_of([cells[column] for column in columns], table)
    elif "start" in roles:  # GENIE hides the ages of the oldest and the youngest
        numbers = [pd.to_numeric(cells[c], errors="coerce").astype(float) for c in columns]
    elif dated := [c for c in columns if match(cells[c], f"^({DATE.pattern})$").any()]:
        starts = [table.columns[c] for c in listed_columns(table, "start_dates")] or ["COLUMN"]
        cause = f"{table.listed(dated)} holds dates. From which date do they count?"
        raise refusal(table.name, cause, {"start_column": starts[0]})
    else:
        numbers = [_numbers(table, column) for column in columns]
    values = dict(zip(columns, numbers, strict=True))
    return {role: np.fmax.reduce([values[c] for c in own]) for role, own in roles.items()}


def _numbers(table: Table, column: int) -> Array:
    return np.concatenate([rows.numbers(column, True) for rows in table.rows()])


def _unit(survival: Survival) -> str:
    if "dated" in survival.facts:
        return "days"
    is_tcga = survival.table.find(*_IN_DAYS) is not None or "_PATIENT" in survival.table.columns
    named = survival.unit("time")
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
