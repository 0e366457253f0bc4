"""What the readers return."""

from distnet.store.variables import ANY_NAME, Variable

KINDS = {
    "mutations": (
        Variable("mutated", ("patient", "gene"), "i", "1 where the patient's gene is mutated."),
        Variable("panel", ("patient",), "O", "The sequencing panel.", required=False),
        Variable("assayed", ("panel_name", "gene"), "b", "Genes on each panel.", required=False),
    ),
    "expression": (Variable("expression", ("sample", "gene"), "f", "Expression level."),),
    "network": (
        Variable("gene", ("gene",), "O", "Gene name."),
        Variable("source", ("edge",), "i", "Index of the edge's first gene."),
        Variable("target", ("edge",), "i", "Index of its second gene, above the first."),
    ),
    "gene_sets": (Variable("member", ("gene_set", "gene"), "i", "1 for a member of the set."),),
    "clinical": (
        Variable("time", ("patient",), "f", "Follow-up time; NaN where unusable."),
        Variable("event", ("patient",), "f", "1 for an event, 0 if censored; NaN where unusable."),
        Variable(ANY_NAME, ("patient",), "ifbO", "A column of the clinical table.", required=False),
    ),
    "groups": (Variable("group", ("patient",), "O", "The patient's group."),),
    "names": (Variable("gene", ("gene",), "O", "Gene name."),),
    "edges": (
        Variable("regulator_index", ("pair",), "i", "Index of the pair's regulator."),
        Variable("target_index", ("pair",), "i", "Index of the pair's target."),
        Variable("weight", ("pair",), "f", "The pair's weight or score.", required=False),
    ),
}
