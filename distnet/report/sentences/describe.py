"""What describes the subtypes, in words."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import xarray as xr

from distnet.subtypes.describe.association import (
    BURDEN,
    LARGE_EFFECT,
    LEVEL,
    MEDIUM_EFFECT,
    MOST_LISTED,
)
from distnet.subtypes.describe.columns import PANEL
from distnet.subtypes.describe.describe_options import DescribeOptions
from distnet.subtypes.describe.describe_tables import patients_of, table_of
from distnet.subtypes.describe.findings import AssociationFindings, KnownFindings
from distnet.subtypes.describe.hazards import INTERACTION
from distnet.subtypes.describe.known import BASELINE_GENES
from distnet.subtypes.describe.labels import labels_of, origin_of_subtypes
from distnet.subtypes.describe.overview import UNNAMED, names_of

FEW_EVENTS = 5  # for each subtype


def notes(result: xr.Dataset) -> list[str]:
    """A sentence or two on each part of the description that the result holds."""
    parts = (
        *(on_names, on_genes, on_known, on_survival, on_entry, on_gain, on_interaction),
        *(on_proportionality, on_driver_hazards, on_burden, on_panel, on_columns),
    )
    return [sentence for part in parts if (sentence := part(result))]


def p_value(p: float) -> str:
    """A p-value to two digits. The smallest are 0 in floating point."""
    return "< 1e-300" if p < 1e-300 else f"{p:#.2g}"


def p_text(p: float) -> str:
    """A p-value as it stands in a sentence."""
    return f"p = {p_value(p)}".replace("= <", "<")


def listed(items: Iterable[object]) -> str:
    """Items as a phrase: a, b and c."""
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last


def _some(items: Iterable[str], most: int = 5) -> str:
    found = list(items)
    rest = f"{len(found) - most:,} more"
    return listed([*found[:most], rest] if len(found) > most + 1 else found or ["none"])


def on_names(result: xr.Dataset) -> str:
    named = names_of(result).items()
    names = [f"{name} (subtype {subtype})" for subtype, name in named if name != UNNAMED]
    is_told = names and "comparison" not in result.dims  # genes do not define responders
    return f"What defines them: {'; '.join(names)}." if is_told else ""


def on_genes(result: xr.Dataset) -> str:
    """The genes that differ between groups that owe nothing to the mutations."""
    if "marker" in result.dims and origin_of_subtypes(result) == "unknown":
        return (
            "Genes have no p-values: the groups are named or numbered like clusters, and if they "
            "were found in these mutations any test would be circular. If they were not, give "
            "--independent-groups."
        )
    if "comparison" not in result.dims:
        return ""
    table = table_of(result, "comparison").sort_values(["p", "odds_ratio"], ascending=[True, False])
    if table["subtype"].nunique() == 2:  # each is the other's mirror image
        table = table[table["odds_ratio"] >= 1]

    def found(column: str) -> str:
        genes = (
            f"{row.gene} ({'more' if row.odds_ratio > 1 else 'less'} in {row.subtype}, odds ratio "
            f"{row.odds_ratio:.3g})"
            for row in table[table[column] < LEVEL].drop_duplicates("gene").itertuples()
        )
        return _some(genes, 3)

    n_genes, n_drivers = (
        table.dropna(subset=q)["gene"].nunique() for q in ("q", "q_among_drivers")
    )
    among = f" Among the {n_drivers} drivers alone: {found('q_among_drivers')}."
    return (
        f"Genes that differ between the groups, allowing for burden and panel (q < {LEVEL}; "
        f"{n_genes:,} tested): {found('q')}.{among * (found('q') != found('q_among_drivers'))}"
    )


def on_known(result: xr.Dataset) -> str:
    found = KnownFindings.of(result)
    if found.known_ami is None:
        return ""
    sentence = (
        f"Agreement with the classes in “{DescribeOptions.of(result).known}” is "
        f"{found.known_ami:z.2f} (adjusted mutual information: 1 is perfect, 0 is chance)"
    )
    if found.baseline_ami is None:
        return f"{sentence}."
    return (
        f"{sentence}, against {found.baseline_ami:z.2f} for k-means on the {BASELINE_GENES} most "
        "altered genes."
    )


def on_survival(result: xr.Dataset) -> str:
    if "time" not in result:
        return ""
    if "kaplan_meier" not in result.dims:
        sentence = "Survival cannot be compared: no event is known."
    elif len(labels_of(result).cat.categories) == 1:
        sentence = "There is one subtype, so survival is not compared."
    elif "survival_test" not in result.dims:
        sentence = "Survival cannot be compared: no event occurs while two subtypes are followed."
    else:
        test, strata = table_of(result, "survival_test").iloc[0], DescribeOptions.of(result).strata
        verdict = "differs" if test["p"] < LEVEL else "shows no clear difference"
        within = f" within strata of {listed(strata)}" if strata else ""
        sentence = (
            f"{result['time'].attrs['long_name']} {verdict} between subtypes{within} (log-rank "
            f"{p_text(test['p'])}; {test['events']:,} events in {test['patients']:,} patients)."
        )
        if test["events"] < FEW_EVENTS * (test["df"] + 1):
            sentence += " With so few events the p-values are rough."
    if missing := patients_of(result)["time"].isna().sum():
        sentence += f" Patients with a subtype but no usable survival data: {missing:,}."
    return sentence


def on_entry(result: xr.Dataset) -> str:
    if "entry" not in result or "kaplan_meier" not in result.dims:
        return ""
    sentence = "Patients are at risk only after their entry, in the curves and in every test."
    steps = table_of(result, "kaplan_meier")
    later = steps[::-1].groupby("subtype")["at_risk"].cummax()[::-1]
    is_early = (steps["at_risk"] < 10) & (later > 2 * steps["at_risk"])
    if early := list(map(str, steps["subtype"][is_early].unique())):
        sentence += (
            f" In subtype {_some(early)} an event came when few had entered, so it weighs heavily "
            "on the whole curve and its median. The tests are hardly affected."
        )
    return sentence


def cox_tests(result: xr.Dataset) -> pd.DataFrame:
    """The tests of subtype in Cox models, from the plainest to the fullest."""
    tests = table_of(result, "survival_test")[1:]
    return tests[~tests["model"].str.startswith(INTERACTION)]


def on_gain(result: xr.Dataset) -> str:
    """Whether subtype adds to the other terms of the fullest model.

    The test decides. The gain is measured in the patients who were fitted, so it leans high.
    """
    if "cox" not in result.dims:
        return ""
    fullest, covariates = cox_tests(result).iloc[-1], DescribeOptions.of(result).adjusting
    if not all(f" + {name}".lower() in fullest["model"].lower() for name in covariates):
        return "There is no model with the covariates: no patient with an event has them all."
    if not (others := fullest["model"].split(" + ")[1:]):
        return ""
    if np.isnan(fullest["p"]):
        return f"The effect of subtype cannot be told apart from that of {listed(others)}."
    verdict = "predicts" if fullest["p"] < LEVEL else "does not clearly predict"
    sentence = (
        f"Adjusted for {listed(others)}, subtype {verdict} survival "
        f"(Cox model of {fullest['patients']:,} patients, {p_text(fullest['p'])})."
    )
    # What was known before the sequencing does not include burden.
    known = cox_tests(result).loc[lambda tests: ~tests["model"].str.startswith("subtype + burden")]
    if len(known) > 1 and (test := known.iloc[-1])["p"] < LEVEL and pd.notna(test.get("gain")):
        sentence += (
            f" It takes the covariates' concordance index from {test['concordance_without']:.3f} "
            f"to {test['concordance']:.3f}: a gain of {gain_text(test)}."
        )
    return sentence


def gain_text(test: pd.Series) -> str:
    return f"{test['gain']:z.3f} ({test['gain_lower']:z.3f} to {test['gain_upper']:z.3f})"


def on_interaction(result: xr.Dataset) -> str:
    if "cox" not in result.dims:
        return ""
    test = table_of(result, "survival_test").iloc[-1]
    if (name := test["model"].removeprefix(INTERACTION)) == test["model"]:
        return ""
    if np.isnan(test["p"]):
        return f"No interaction can be tested: {name} varies within at most one subtype."
    verdict = "differs" if test["p"] < LEVEL else "does not clearly differ"
    return f"The effect of {name} {verdict} between subtypes (interaction {p_text(test['p'])})."


def on_proportionality(result: xr.Dataset) -> str:
    """Name what breaks the Cox models' assumption: subtype in any, or a term of the fullest."""
    if "cox_p_proportional" not in result:
        return ""
    tests, terms = cox_tests(result), table_of(result, "cox")
    terms = terms[terms["model"] == tests["model"].iloc[-1]]
    terms = terms[~terms["term"].str.startswith("subtype ")]
    p = {"subtype": tests["p_proportional"].min()}
    p |= dict(zip(terms["term"], terms["p_proportional"], strict=True))
    if not (failing := [f"{term} ({p_text(p[term])})" for term in p if p[term] < LEVEL]):
        return ""
    return (
        f"Hazards are not proportional for {listed(failing)}: the effect changes over the "
        "follow-up, so its hazard ratio is only an average. Read the curves."
    )


def on_driver_hazards(result: xr.Dataset) -> str:
    if "driver_hazard" not in result.dims:
        return ""
    table = table_of(result, "driver_hazard")
    table = table[table["model"] == (model := table["model"].iloc[-1])]
    given = f", adjusted for {listed(others)}" if (others := model.split(" + ")[1:]) else ""
    genes = (
        f"{row.gene} (hazard ratio {row.hazard_ratio:.2g})".replace(
            "hazard ratio nan", f"{row.events_if_altered} events in {row.altered}"
        )
        for row in table[table["q"] < LEVEL].itertuples()
    )
    return (
        f"Drivers that go with survival{given} (q < {LEVEL}; {len(table)} tested): {_some(genes)}."
    )


def follows_burden(result: xr.Dataset) -> bool:
    found = AssociationFindings.of(result)
    return _matters(found.burden_p, found.burden_effect_size, LARGE_EFFECT)


def on_burden(result: xr.Dataset) -> str:
    found = AssociationFindings.of(result)
    if found.burden_p is None:
        return ""
    medians = patients_of(result).groupby("subtype", observed=True)["burden"].median().dropna()
    usual = listed(f"{median:,g}" for median in medians)
    if len(medians) > MOST_LISTED:
        usual = f"from {medians.min():,g} to {medians.max():,g}"
    evidence = (
        f"median mutated genes {usual}; subtype explains "
        f"{found.burden_effect_size:.0%} of its variation, {p_text(found.burden_p)}"
    )
    if follows_burden(result):
        return (
            f"The subtypes follow mutation burden ({evidence}), so other differences between "
            "them may reflect burden."
        )
    verdict = "differs somewhat" if found.burden_p < LEVEL else "shows no clear difference"
    return f"Mutation burden {verdict} between subtypes ({evidence})."


def on_panel(result: xr.Dataset) -> str:
    """Only an effect that matters: in a large cohort, any difference has a small p-value."""
    found = AssociationFindings.of(result)
    if not _matters(found.panel_p, found.panel_effect_size, MEDIUM_EFFECT):
        return ""
    return (
        f"The subtypes follow the sequencing panel (effect size {found.panel_effect_size:.2f}), "
        "which may be an artefact: repeat the analysis on the genes that all panels share."
    )


def _matters(p: float | None, effect: float | None, least: float) -> bool:
    return p is not None and effect is not None and p < LEVEL and effect >= least


def on_columns(result: xr.Dataset) -> str:
    if "association" not in result.dims:
        return ""
    tested = table_of(result, "association").dropna(subset="p")
    tested = tested[~tested["feature"].isin([BURDEN, PANEL])]
    found = tested[tested["q"] < LEVEL].sort_values("effect_size", ascending=False, kind="stable")
    return (
        f"Clinical columns associated with subtype (q < {LEVEL}; {len(tested)} tested): "
        f"{_some(found['feature'])}."
    ) * bool(len(tested))
