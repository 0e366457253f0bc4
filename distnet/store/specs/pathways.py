"""The result of the pathway analysis."""

from distnet.store.variables import Variable

_PAIR, _ADDITION = ("group", "gene_set"), ("addition",)

KINDS = {
    "pathways": (
        Variable("association", _PAIR, "f", "The set's score in the group: S."),
        Variable("rank", _PAIR, "i", "The set's rank in the group, from 1: by score, then by z."),
        Variable("observed", _PAIR, "i", "Mutated member genes, summed over the group's patients."),
        Variable("expected", _PAIR, "f", "Their mean when groups are permuted at equal burden."),
        Variable("z", _PAIR, "f", "Their excess, in standard deviations. NaN with one group."),
        Variable("p", _PAIR, "f", "One-sided p-value. NaN with one group or learned groups."),
        Variable("q", _PAIR, "f", "Benjamini-Hochberg adjusted p-value, over all pairs."),
        Variable("driver", (*_PAIR, "place"), "i", "Indices of the pair's main genes; -1 pads."),
        Variable("membership", ("gene", "gene_set"), "f", "The gene's weight in the set: V."),
        Variable("frequency", ("group", "gene"), "f", "Share of patients with the gene mutated."),
        Variable("factorised", ("group", "gene"), "f", "The matrix that was factorised: B."),
        Variable("patients", ("group",), "i", "Patients in the group."),
        Variable("comparable_patients", ("group",), "i", "Those in a stratum with another group."),
        Variable("objective", ("iteration", "term"), "f", "Terms of the objective."),
        Variable("listed_genes", ("gene_set",), "i", "Size of the set as it was given."),
        Variable("member_set", ("member",), "i", "Index of a given member's set."),
        Variable("member_gene", ("member",), "i", "Index of that member's gene."),
        Variable("added_set", _ADDITION, "i", "Index of the set that a gene was added to."),
        Variable("added_gene", _ADDITION, "i", "Index of that gene."),
        Variable("added_weight", _ADDITION, "f", "Its weight in the set."),
        Variable("added_group", _ADDITION, "i", "Index of the group that supports it most."),
        Variable("added_frequency", _ADDITION, "f", "Share of that group with the gene mutated."),
        Variable("added_p", _ADDITION, "f", "The gene's p-value there, Bonferroni-corrected."),
        Variable("added_links", _ADDITION, "i", "The gene's edges to members of the set."),
        Variable("added_link_p", _ADDITION, "f", "Chance of so many in a rewired network."),
        Variable("added_neighbours", _ADDITION, "O", "Those members."),
    ),
}
