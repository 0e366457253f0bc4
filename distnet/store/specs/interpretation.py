"""What describes the subtypes of a result.

Most of it is small tables. The column `b` of the table `a` is the variable `a_b`, along `a`.
"""

from distnet.store.variables import Variable


def _table(name: str, /, **columns: tuple[str, str]) -> tuple[Variable, ...]:
    return tuple(
        Variable(f"{name}_{column}", (name,), dtype, description, required=False)
        for column, (dtype, description) in columns.items()
    )


_SUBTYPE = ("iO", "The subtype.")
_PROPORTIONAL = "f", "P-value against proportional hazards; NaN without a hazard ratio."
_FREQUENCIES = {
    "frequency": ("f", "Share of the subtype's assayed patients with the gene altered."),
    "frequency_elsewhere": ("f", "The same share in the other subtypes."),
    "z": ("f", "How clearly the two differ, beyond what burden explains."),
}
_RATIO = {
    "hazard_ratio": ("f", "Hazard ratio; NaN if it is infinite or the term is redundant."),
    "lower": ("f", "Lower 95% limit."),
    "upper": ("f", "Upper 95% limit."),
}
_ASSOCIATION = {
    "feature": ("O", "Burden, the panel or a clinical column."),
    "patients": ("i", "Patients with a subtype and a value."),
    "test": ("O", "The test of association with subtype."),
    "statistic": ("f", "Its statistic."),
    "effect_size": ("f", "From 0 to 1: epsilon squared, or Cramér's V squared."),
    "p": ("f", "Its p-value."),
    "summary": ("O", "How the subtypes differ, or why there is no test."),
}
_METHOD = ("O", "subtypes, or k-means for the baseline.")
_COUNTED, _SHOWN = ("counted_group", "counted_gene"), ("shown_patient", "shown_gene")
# What lets another k be described without the inputs.
_KEPT = (
    *_table(
        "column",
        name=("O", "A clinical column that a model or figure uses, or the sequencing panel."),
        categories=("O", "Its categories in JSON; null for numbers."),
    ),
    *_table(
        "tested",
        **_ASSOCIATION,
        labels=("i", "A checksum of the subtypes, at one k, that a clinical column was tested by."),
        is_telling=("b", "Whether it is one of the few columns that differ most."),
    ),
    Variable(
        "column_value", ("column", "patient"), "f", "Number or category; NaN if unknown.", False
    ),
    Variable("counted_k", _COUNTED[:1], "i", "The k of a counted subtype.", False),
    Variable("counted_patients", _COUNTED[:1], "i", "Its patients.", False),
    Variable("counted_assayed", _COUNTED, "i", "Those assayed for the gene.", False),
    Variable("counted_altered", _COUNTED, "i", "Those of them with the gene altered.", False),
    Variable("counted_passengers", _COUNTED, "f", "Those expected from burden alone.", False),
    Variable(
        "counted_driver",
        _COUNTED[1:],
        "b",
        "Whether the gene is more likely a driver than not.",
        False,
    ),
    Variable("shown_alteration", _SHOWN, "i", "Kinds of alteration, as bits.", False),
    Variable("shown_assayed", _SHOWN, "b", "Whether the gene was assayed.", False),
)
_COHORT = (
    Variable("time", ("patient",), "f", "Follow-up time; NaN if unknown.", required=False),
    Variable("event", ("patient",), "f", "1 for an event, 0 if censored.", required=False),
    Variable("entry", ("patient",), "f", "When follow-up began.", required=False),
    *_table(
        "association", **_ASSOCIATION, q=("f", "Benjamini-Hochberg q-value among the features.")
    ),
    *_table(
        "kaplan_meier",
        subtype=_SUBTYPE,
        time=("f", "A time at which the subtype has an event."),
        at_risk=("i", "Patients still followed just before it."),
        events=("i", "Events at that time."),
        survival=("f", "Estimated share without an event after it."),
        lower=("f", "Lower 95% limit."),
        upper=("f", "Upper 95% limit."),
    ),
    *_table(
        "survival_test",
        model=("O", "The log-rank test, or the terms of a Cox model."),
        patients=("i", "Patients in the test."),
        events=("i", "Their events."),
        statistic=("f", "Chi-square statistic for subtype; for Cox, the likelihood ratio's."),
        df=("i", "Degrees of freedom."),
        p=("f", "P-value for subtype."),
        p_proportional=_PROPORTIONAL,
        concordance_without=("f", "Harrell's concordance index of the model without subtype."),
        concordance=("f", "That of the model with it."),
        gain=("f", "Their difference."),
        gain_lower=("f", "Its lower 95% limit."),
        gain_upper=("f", "Its upper 95% limit."),
    ),
    *_table(
        "pairwise",
        subtype=_SUBTYPE,
        other=("iO", "The subtype that it is compared with."),
        statistic=("f", "Log-rank chi-square statistic."),
        p=("f", "Its p-value; NaN if no event compares the two."),
        q=("f", "Benjamini-Hochberg q-value among the pairs."),
    ),
    *_table(
        "cox",
        model=("O", "The terms of the Cox model."),
        term=("O", "One contrast, or one unit of a number."),
        **_RATIO,
        p=("f", "Wald p-value."),
        p_proportional=_PROPORTIONAL,
    ),
    *_table(
        "driver_hazard",
        model=("O", "The terms of the Cox model."),
        gene=("O", "A driver."),
        patients=("i", "Patients in the model, all assayed for the gene."),
        altered=("i", "Those with the gene altered."),
        events_if_altered=("i", "Their events."),
        **_RATIO,
        p=("f", "Wald p-value; if no carrier has an event, twice the chance of that."),
        q=("f", "Benjamini-Hochberg q-value among the model's genes."),
    ),
    *_table(
        "known",
        method=_METHOD,
        subtype=("O", "A subtype or cluster, or none."),
        patients=("i", "Its patients in the class."),
        **{"class": ("O", "A known class.")},
    ),
    *_table(
        "agreement",
        method=_METHOD,
        patients=("i", "Patients with a known class."),
        ami=("f", "Adjusted mutual information with the classes."),
        ari=("f", "Adjusted Rand index with them."),
    ),
)
_MARKERS = (
    *_table(
        "marker",
        subtype=_SUBTYPE,
        gene=("O", "A marker, or a gene of the subtype's subnetwork."),
        role=("O", "marker, or linker for a gene that only joins markers."),
        rank=("i", "Rank of z among all genes."),
        score=("f", "Frequency in the subtype, less that expected of passengers."),
        score_elsewhere=("f", "The same in the other subtypes."),
        effect_size=("f", "z on the scale of Cohen's h, which does not grow with the cohort."),
        stability=("f", "Share of runs whose matching cluster keeps half of the gene's gain."),
        **_FREQUENCIES,
    ),
    *_table("naming", subtype=_SUBTYPE, name=("O", "What defines it, with the frequencies.")),
    *_table(
        "difference",
        subtype=_SUBTYPE,
        gene=("O", "A gene that sets it apart."),
        direction=("O", "more or less: how often it is altered, against the other subtypes."),
        **_FREQUENCIES,
    ),
    *_table(
        "comparison",
        subtype=("iO", "A group that owes nothing to these mutations."),
        gene=("O", "A gene that is altered in at least five patients."),
        altered=("i", "The group's patients with the gene altered."),
        assayed=("i", "Its patients who were assayed for the gene."),
        altered_elsewhere=("i", "The other groups' patients with the gene altered."),
        assayed_elsewhere=("i", "Their patients who were assayed for the gene."),
        odds_ratio=("f", "Mantel-Haenszel odds ratio, over strata of burden and panel."),
        lower=("f", "Lower 95% limit; NaN if the ratio is 0 or infinite."),
        upper=("f", "Upper 95% limit."),
        p=("f", "Two-sided p-value of the exact stratified test."),
        q=("f", "Benjamini-Hochberg q-value among all rows."),
        q_among_drivers=("f", "The same among the rows of drivers; NaN for other genes."),
    ),
    *_table(
        "cooccurrence",
        gene=("O", "A driver."),
        other=("O", "A rarer driver."),
        patients=("i", "Patients assayed for both."),
        both=("i", "Those with both altered."),
        expected=("f", "The number expected if only burden linked them."),
        z=("f", "Above 0 for co-occurrence, below for exclusivity."),
        p=("f", "Cochran-Mantel-Haenszel p-value."),
        q=("f", "Benjamini-Hochberg q-value among the pairs."),
    ),
    *_table(
        "subnetwork",
        subtype=_SUBTYPE,
        source=("O", "One gene of an edge."),
        target=("O", "Its other gene."),
    ),
)

_ALL = _COHORT + _MARKERS + _KEPT
_LABELLED = (
    Variable("subtype", ("patient",), "iO", "Subtype: a number from 1, or text."),
    Variable("burden", ("patient",), "if", "Mutated genes; NaN if not sequenced.", False),
    Variable("hypermutated", ("patient",), "b", "Whether burden is exceptional.", False),
    Variable("source", ("edge",), "O", "First gene of an edge of the network.", False),
    Variable("target", ("edge",), "O", "Its second gene.", False),
)

KINDS = {"subtypes": _ALL, "assignment": _ALL, "description": _LABELLED + _ALL}
