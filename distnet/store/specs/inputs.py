"""What the readers return."""

from distnet.store.variables import ANY_NAME, Variable

_PATIENT, _CELL, _ON_PANEL = ("patient",), ("patient", "gene"), ("panel_name", "gene")
_ABOUT_COHORT = (
    ("alteration", _CELL, "i", "Its kinds, as bits."),
    ("variants", _PATIENT, "O", "A line of gene, effect, codon and allele for each variant."),
    ("curated", _PATIENT, "b", "Every alteration is a driver event."),
    ("profiled", _PATIENT, "i", "The kinds assayed, as bits."),
    ("unmeasured", _CELL, "i", "The kinds for which a table has no value, as bits."),
    ("panel", _PATIENT, "O", "The sequencing panel."),
    ("copy_number_panel", _PATIENT, "O", "The panel of copy number, if it is another."),
    ("fusion_panel", _PATIENT, "O", "The panel of fusions, if it is another."),
    ("mutation_table", _PATIENT, "O", "The row of assayed that has a curated matrix's events."),
    ("copy_number_table", _PATIENT, "O", "The row of assayed that has its table's genes."),
    ("assayed", _ON_PANEL, "b", "Genes on each panel."),
    ("inferred", _ON_PANEL, "b", "Those of them that only the cohort's alterations show."),
    ("counted", ("gene",), "i", "The kinds that count as events of the gene, as bits."),
    ("needed", ("gene",), "i", "The kinds that must be assayed to know the gene, as bits."),
)

KINDS = {
    "mutations": (
        Variable("mutated", ("patient", "gene"), "i", "1 where the patient's gene is altered."),
        *(
            Variable(name, dims, dtype, description, required=False)
            for name, dims, dtype, description in _ABOUT_COHORT
        ),
    ),
    "expression": (
        Variable("expression", ("sample", "gene"), "f", "Expression level."),
        Variable(ANY_NAME, ("sample",), "ifbO", "A column about the samples.", required=False),
    ),
    "network": (
        Variable("gene", ("gene",), "O", "Gene name."),
        Variable("source", ("edge",), "O", "The edge's first gene."),
        Variable("target", ("edge",), "O", "Its second gene."),
    ),
    "gene_sets": (Variable("member", ("gene_set", "gene"), "i", "1 for a member of the set."),),
    "clinical": (
        Variable("time", ("patient",), "f", "Follow-up time; NaN where unusable."),
        Variable("event", ("patient",), "f", "1 for an event, 0 if censored; NaN where unusable."),
        Variable("entry", _PATIENT, "f", "When follow-up began, if later.", required=False),
        Variable(ANY_NAME, ("patient",), "ifbO", "A column of the clinical table.", required=False),
    ),
    "groups": (Variable("group", ("patient",), "O", "The patient's group."),),
    "names": (Variable("gene", ("gene",), "O", "Gene name."),),
    "edges": (
        Variable("pair_regulator", ("pair",), "O", "The pair's regulator."),
        Variable("pair_target", ("pair",), "O", "The pair's target."),
        Variable("weight", ("pair",), "f", "The pair's weight or score.", required=False),
        Variable("sign", ("pair",), "i", "1 activates, -1 represses, 0 unknown.", required=False),
        Variable(
            "negative_regulator",
            ("negative",),
            "O",
            "Regulator of a pair that is listed as no edge.",
            required=False,
        ),
        Variable("negative_target", ("negative",), "O", "Its target.", required=False),
    ),
}

# For the results that keep `event_rules`.
EVENT_RULES = (
    Variable("rule_counted", ("rule_gene",), "i", "The kinds that count, as bits.", required=False),
    Variable("rule_needed", ("rule_gene",), "i", "The kinds to assay, as bits.", required=False),
    Variable("rule_assayed", ("rule_panel", "rule_gene"), "b", "Genes on panels.", required=False),
)
