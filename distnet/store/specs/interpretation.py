"""What describes the subtypes of a result.

Most of it is small tables. The column `b` of the table `a` is the variable `a_b`, along `a`.
"""

from distnet.store.variables import Variable


def _table(name: str, **columns: tuple[str, str]) -> tuple[Variable, ...]:
    return tuple(
        Variable(f"{name}_{column}", (name,), dtype, description, required=False)
        for column, (dtype, description) in columns.items()
    )


_SUBTYPE = ("i", "The subtype.")
_COHORT = (
    Variable("time", ("patient",), "f", "Follow-up time; NaN if unknown.", required=False),
    Variable("event", ("patient",), "f", "1 for an event, 0 if censored.", required=False),
    *_table(
        "association",
        feature=("O", "Burden, the panel or a clinical column."),
        patients=("i", "Patients with a subtype and a value."),
        test=("O", "The test of association with subtype."),
        statistic=("f", "Its statistic."),
        effect_size=("f", "From 0 to 1: epsilon squared, or Cramér's V squared."),
        p=("f", "Its p-value."),
        q=("f", "Benjamini-Hochberg q-value among the features."),
        summary=("O", "How the subtypes differ, or why there is no test."),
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
    ),
    *_table(
        "cox",
        model=("O", "The terms of the Cox model."),
        term=("O", "One contrast, or one unit of a number."),
        hazard_ratio=("f", "Hazard ratio; NaN if it is infinite or the term is redundant."),
        lower=("f", "Lower 95% limit."),
        upper=("f", "Upper 95% limit."),
        p=("f", "Wald p-value."),
    ),
)
_MARKERS = (
    *_table(
        "marker",
        subtype=_SUBTYPE,
        gene=("O", "A gene of the subtype's subnetwork."),
        role=("O", "marker, or linker for a gene that only joins markers."),
        rank=("i", "Rank of score minus score elsewhere, among all the network's genes."),
        score=("f", "Mean smoothed score in the subtype."),
        score_elsewhere=("f", "Mean smoothed score in the other subtypes."),
        effect_size=("f", "Cohen's d between the two."),
        frequency=("f", "Share of the subtype's sequenced patients with the gene mutated."),
        frequency_elsewhere=("f", "The same share in the other subtypes."),
        stability=("f", "Share of runs in which the gene is a marker of the matching cluster."),
    ),
    *_table(
        "subnetwork",
        subtype=_SUBTYPE,
        source=("O", "One gene of an edge."),
        target=("O", "Its other gene."),
    ),
)

KINDS = {"subtypes": _COHORT + _MARKERS, "assignment": _COHORT}
