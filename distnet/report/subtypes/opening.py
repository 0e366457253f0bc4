"""How a report on subtypes begins: the finding, and only what must be read with it."""

import xarray as xr

from distnet.report.sentences import describe, subtypes
from distnet.report.sentences.describe import LEVEL, listed, p_text
from distnet.report.subtypes.survival import duration, time_scale
from distnet.subtypes.describe.findings import AssociationFindings, SurvivalFindings
from distnet.subtypes.describe.overview import UNNAMED, names_of, overview


def finding(result: xr.Dataset) -> str:
    """A few sentences: the subtypes, their survival, and what else they agree with."""
    columns = AssociationFindings.of(result).telling_columns
    differ = f"In the clinical table, they differ most in {listed(columns)}." if columns else ""
    genes = describe.on_genes(result) * ("comparison" in result.dims)
    sentences = _subtypes(result), genes, _survival(result), describe.on_known(result) or differ
    return subtypes.verdict(result) or " ".join(filter(None, sentences))


def cautions(result: xr.Dataset) -> list[str]:
    notes = [describe.on_panel(result), *subtypes.cautions(result)]
    is_named_so = any("high burden" in name for name in names_of(result).values())
    if describe.follows_burden(result) and not is_named_so:
        notes.append(describe.on_burden(result))
    return [note for note in notes if note]


def _subtypes(result: xr.Dataset) -> str:
    table = overview(result)
    n_patients, n_subtypes = table["patients"].sum(), len(table)
    if not n_subtypes:
        return "No patient has a subtype."
    if n_subtypes > describe.MOST_LISTED:
        details = f", of {table['patients'].min():,} to {table['patients'].max():,}"
    elif "name" not in table or "comparison" in result.dims or (table["name"] == UNNAMED).all():
        sizes = zip(table["subtype"], table["patients"], strict=True)
        texts = (f"{n:,} ({s})" if isinstance(s, str) else f"{n:,}" for s, n in sizes)
        details = f", of {listed(texts)}" * (n_subtypes > 1)
    else:
        rows = zip(table["subtype"], table["name"], table["patients"], strict=True)
        details = ": " + listed(
            f"{s} ({name}; {n:,})" if isinstance(s, str) else f"“{name}” ({n:,})"
            for s, name, n in rows
        )
    patients = f"{n_patients:,} patients fall" if n_patients > 1 else "one patient falls"
    of_model = " of the model" * (result.attrs["kind"] == "assignment")
    return f"The {patients} into {n_subtypes} subtype{'s' * (n_subtypes > 1)}{of_model}{details}."


def _survival(result: xr.Dataset) -> str:
    if (p := SurvivalFindings.of(result).log_rank_p) is None:
        return ""
    outcome = result["time"].attrs["long_name"]
    if p >= LEVEL:
        return f"{outcome} shows no clear difference between them (log-rank {p_text(p)})."
    table = overview(result)
    is_followed = table["events"] >= describe.FEW_EVENTS
    medians = table["median_survival"][is_followed].dropna()
    sentence = f"{outcome} differs between them (log-rank {p_text(p)})"
    if medians.empty:
        return f"{sentence}."
    worst = table.loc[medians.idxmin()]
    name = worst["subtype"]
    if not isinstance(name, str):
        name = f"“{worst['name']}”" if worst.get("name", UNNAMED) != UNNAMED else f"subtype {name}"
    unit, scale = time_scale(result, usual=medians.min())
    median = f"{duration(medians.min() * scale)} {unit}".rstrip()
    return f"{sentence}, and the median is shortest in {name}: {median}."
