"""The sections of a report on subtypes, in the order of a reviewer's questions."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
import xarray as xr

from distnet.report.content import Block, Format, Picture, Report, Section, Table
from distnet.report.sentences import describe, subtypes
from distnet.report.sentences.describe import p_value
from distnet.report.subtypes import cohort, genes, methods, oncoprint, opening, ratios, stability
from distnet.report.subtypes.lollipop import has_changes, lollipop
from distnet.report.subtypes.subnetworks import DEFAULT_GENES, subnetworks
from distnet.report.subtypes.survival import duration, survival, time_scale
from distnet.scheduler import loaded
from distnet.subtypes.describe.describe_tables import table_of
from distnet.subtypes.describe.known import BASELINE_GENES
from distnet.subtypes.describe.labels import labels_of
from distnet.subtypes.describe.overview import differences_of, overview
from distnet.subtypes.selection import with_k_dimension

_OPEN_ROWS = 10
_TITLES = {
    "subtypes": "Tumour subtypes",
    "assignment": "Patients placed in tumour subtypes",
    "description": "Tumour subtypes compared",
}


def build(result: xr.Dataset) -> Report:
    """The report of `stratify`, `assign_subtypes` or `describe_subtypes`."""
    result = _loaded(with_k_dimension(result))
    questions = {
        "The subtypes": _subtypes,
        "Do the patients fit the model?": _fit,
        "Which genes differ?": _comparison,
        "Which genes define them?": _genes,
        "Which are the drivers?": _drivers,
        "Do they match the known classes?": _known,
        "Does survival differ?": _survival,
        "Does subtype add to what was known?": _cox_models,
        "Which drivers go with survival?": _driver_hazards,
        "What else differs?": _associations,
        "Is it only mutation burden?": _burden,
        "How firm are they?": stability.firmness,
    }
    if labels_of(result).isna().all():
        questions = {"The subtypes": _unplaced}
    sections = [Section(title, list(blocks(result))) for title, blocks in questions.items()]
    told = opening.finding(result), opening.cautions(result)
    return Report(_TITLES[result.attrs["kind"]], sections, *methods.describe(result), *told)


def _loaded(result: xr.Dataset) -> xr.Dataset:
    """Read once what several sections use: all but the model, the runs and the counts."""
    used = result.drop_dims(["run", "edge", "counted_group"], errors="ignore")
    return result.assign(loaded(used.drop_vars("reason", errors="ignore")).data_vars)


def _subtypes(result: xr.Dataset) -> Iterator[Block]:
    table, labels = overview(result), labels_of(result)
    if result.sizes.get("shown_gene"):
        is_thinned = table["patients"].sum() > oncoprint.MAX_PATIENTS
        yield Picture(
            partial(oncoprint.oncoprint, result),
            "Each column is a patient and each row a gene: those that define a subtype, then the "
            "commonest drivers. Percentages are of those assayed."
            + f" About {oncoprint.MAX_PATIENTS} patients are drawn, in proportion."
            * bool(is_thinned),
        )
    shown = {
        "Subtype": table["subtype"],
        "Defined by": table.get("name"),
        "Patients": table["patients"],
        "Share": table["patients"] / table["patients"].sum(),
        "Median mutated genes": table.get("median_burden"),
    }
    caption = "Percentages in a name are of the subtype's assayed patients." * ("name" in table)
    if "confidence" in result:
        confidence = pd.Series(result["confidence"].to_numpy()).groupby(labels, observed=True)
        shown["Median confidence"] = confidence.median().to_numpy()
        caption += f" {subtypes.on_confidence(result)} subtypes.tsv has a row for every patient."
    formats = {"Share": ".0%", "Median confidence": ".2f", "Median mutated genes": ",g"}
    yield Table(pd.DataFrame({t: c for t, c in shown.items() if c is not None}), caption, formats)
    yield from _unplaced(result)


def _unplaced(result: xr.Dataset) -> Iterator[Block]:
    if "reason" in result and (is_left := labels_of(result).isna().to_numpy()).any():
        reasons = pd.Series(result["reason"].to_numpy()[is_left]).value_counts()
        frame = pd.DataFrame({"Why there is no subtype": reasons.index, "Patients": reasons.array})
        yield Table(frame, "These patients are in none of the figures and tests.")


def _fit(result: xr.Dataset) -> Iterator[Block]:
    if "fit" in result:
        yield Picture(
            partial(genes.driver_match, result),
            "Each subtype's commonest drivers in the model's cohort, and how often the new "
            "patients have them. Bars far short of their diamonds mean another kind of tumour.",
        )
    if "fit" in result and result["fit"].notnull().any():
        yield Picture(
            partial(cohort.patient_fit, result),
            "A patient's fit runs from 0, if it has none of its subtype's drivers, to 1, if it has "
            "just the usual ones. Confidence says only that no other subtype fits better.",
        )


def _comparison(result: xr.Dataset) -> Iterator[Block]:
    if "comparison" in result.dims:
        yield describe.on_genes(result)
    if result.sizes.get("comparison"):
        yield Picture(
            partial(ratios.odds_ratios, result),
            "The genes with the smallest p: how often each is altered, and its odds ratio among "
            "patients of like burden and panel, with 95% limits. Filled marks have q < 0.05. "
            "gene_comparison.tsv has every gene.",
        )


def _genes(result: xr.Dataset) -> Iterator[Block]:
    if "marker" not in result.dims:
        return
    differing = differences_of(result)
    if differing.empty:
        yield "No gene is clearly altered more or less in one subtype than burden explains."
        return
    yield Picture(
        partial(genes.markers, result),
        "Genes altered more (↑) or less (↓) often in each subtype than in all the others."
        + " There are no p-values: subtypes found from mutations were chosen to differ in them."
        * ("comparison" not in result.dims),
    )
    if result.sizes.get("subnetwork"):
        yield Picture(
            partial(subnetworks, result),
            f"How each subtype's leading markers, up to {DEFAULT_GENES}, interact in the network, "
            "with how often they are altered. Grey genes only link them. "
            "Cytoscape opens all from subnetworks.graphml.",
        )
    titles = {
        "subtype": "Subtype",
        "gene": "Gene",
        "frequency": "Altered in the subtype",
        "frequency_elsewhere": "Altered elsewhere",
    }
    frame = differing.groupby(["subtype", "direction"]).head(_OPEN_ROWS)[list(titles)]
    formats = dict.fromkeys(list(titles.values())[2:], ".0%")
    yield Table(frame.rename(columns=titles), "The genes that differ", formats, is_folded=True)


def _drivers(result: xr.Dataset) -> Iterator[Block]:
    if result.sizes.get("cooccurrence"):
        yield Picture(
            partial(genes.cooccurrence, result),
            "Pairs of drivers that are altered together more often, or less often, than in "
            "patients of like burden. A dot marks q < 0.05. Drivers of different subtypes exclude "
            "each other too, without being in one pathway.",
        )
    if result.sizes.get("driver"):
        yield Picture(
            partial(genes.drivers, result),
            "The genes that drive the most tumours, judged in the whole cohort. A gene that drives "
            "a small subtype may show only among its markers, above. drivers.tsv has the q-values.",
        )
    if has_changes(result):
        yield Picture(
            partial(lollipop, result),
            "The leading drivers' variants along their proteins, coloured by subtype. An "
            "oncogene's gather at a few codons; a suppressor's are scattered and often truncating.",
        )


def _known(result: xr.Dataset) -> Iterator[Block]:
    if "known" in result.dims:
        yield describe.on_known(result)
        yield Picture(
            partial(cohort.known_classes, result),
            "Patients by subtype and known class; darker cells hold more of their class. The "
            f"baseline clusters the {BASELINE_GENES} most altered genes, with the same k.",
        )


def _survival(result: xr.Dataset) -> Iterator[Block]:
    if "time" in result:
        yield f"{describe.on_survival(result)} {describe.on_entry(result)}"
    if "kaplan_meier" not in result.dims:
        return
    yield Picture(
        partial(survival, result),
        "Kaplan-Meier curves. Any bands are 95% limits, and any ticks are censored patients.",
    )
    table, (unit, scale) = overview(result), time_scale(result)
    median, lower, upper = (
        (table[f"median_{name}"] * scale).map(duration).where(table["followed"] > 0)
        for name in ("survival", "lower", "upper")
    )
    shown = {
        "Subtype": table["subtype"],
        "Patients followed": table["followed"],
        "Events": table["events"],
        f"Median survival ({unit or 'unit not stated'})": median,
        "95% limits": (lower + " to " + upper).mask(lower == upper),
    }
    yield Table(pd.DataFrame(shown))
    if result.sizes.get("pairwise", 0) > 1:
        pairs = table_of(result, "pairwise").sort_values("p", kind="stable")
        titles = {"subtype": "Subtype", "other": "Against", "p": "p", "q": "q"}
        frame, caption = pairs[list(titles)].rename(columns=titles), "Log-rank tests of each two"
        yield Table(frame, caption, dict.fromkeys("pq", p_value), is_folded=len(pairs) > 6)


def _cox_models(result: xr.Dataset) -> Iterator[Block]:
    if "cox" not in result.dims:
        return
    yield from filter(None, [describe.on_gain(result), describe.on_interaction(result)])
    tests = describe.cox_tests(result)
    shown = {
        "Cox model": tests["model"],
        "Patients": tests["patients"],
        "Events": tests["events"],
        "p for subtype": tests["p"],
    }
    if "gain" in tests:
        shown["Concordance without subtype"] = tests["concordance_without"]
        shown["With it"] = tests["concordance"]
        shown["Gain (95% limits)"] = tests.dropna(subset="gain").T.apply(describe.gain_text)
    yield Table(
        pd.DataFrame(shown),
        "Each row asks whether subtype adds to the model's other terms. Concordance is the share "
        "of pairs of patients whose events the model puts in order: 0.5 is chance. Any term gains "
        "a little in the patients that it was fitted to, so a gain counts only where p is small.",
        dict.fromkeys(list(shown)[4:6], ".3f") | {"p for subtype": p_value},
    )
    yield Picture(
        partial(ratios.hazard_ratios, result),
        "Hazard ratios, with 95% limits. A hollow square marks a term whose hazards are not "
        "proportional. cox.tsv has every model.",
    )
    if "cox_p_proportional" in result:
        yield describe.on_proportionality(result) or "No test rejects proportional hazards."


def _driver_hazards(result: xr.Dataset) -> Iterator[Block]:
    if "driver_hazard" in result.dims:
        yield describe.on_driver_hazards(result)
        yield Picture(
            partial(ratios.driver_hazards, result),
            "Patients with a driver altered (in brackets) against those assayed without it, "
            "whatever their subtype. Filled marks have q < 0.05. driver_hazards.tsv has all.",
        )


def _associations(result: xr.Dataset) -> Iterator[Block]:
    if result.sizes.get("association", 0) <= ("burden" in result):  # which has its own section
        return
    table = table_of(result, "association")
    tested, untested = table.dropna(subset="p"), table[table["p"].isna()]
    listed = " | ".join(names := list(map(str, labels_of(result).cat.categories)))
    tested = tested.assign(is_unclear=tested["q"] >= describe.LEVEL)
    tested = tested.sort_values(["is_unclear", "effect_size"], ascending=[True, False])
    shown = {
        "Feature": tested["feature"],
        "Patients": tested["patients"],
        "Effect size": tested["effect_size"],
        "q": tested["q"],
        f"In subtypes {listed * (len(names) <= describe.MOST_LISTED)}": tested["summary"],
    }
    frame = pd.DataFrame(shown)
    formats: dict[str, Format] = {"Effect size": ".2f", "q": p_value}
    if len(frame):
        yield Table(
            frame[:_OPEN_ROWS],
            "Effect size runs from 0 (unrelated to subtype) to 1; q is the p-value corrected for "
            "the number of features. Of a text column, the category that differs most is shown.",
            formats,
        )
    if len(frame) > _OPEN_ROWS:
        yield Table(frame[_OPEN_ROWS:], "The other features", formats, is_folded=True)
    if len(untested):
        frame = pd.DataFrame({"Feature": untested["feature"], "Why": untested["summary"]})
        yield Table(frame, "Features that were not tested", is_folded=True)


def _burden(result: xr.Dataset) -> Iterator[Block]:
    if sentence := describe.on_burden(result):
        yield sentence
        yield Picture(
            partial(cohort.burden, result),
            "Boxes span the middle half of a subtype's patients and whiskers 90%; the black line "
            "is the median. Boxes that hardly overlap mean that burden alone separates subtypes.",
        )
