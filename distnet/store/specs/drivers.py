"""What `find_drivers` returns, and what results keep of the drivers' variants."""

from distnet.store.variables import Variable

_GENE, _HOTSPOT = ("gene",), ("hotspot",)

# What a result with subtypes keeps for its lollipop plots.
_CHANGES = (
    Variable("change_gene", ("change",), "O", "A leading driver.", False),
    Variable("change_codon", ("change",), "i", "A place in its protein.", False),
    Variable("change_effect", ("change",), "O", "A class of variant there.", False),
    Variable("change_carriers", ("counted_group", "change"), "i", "Its carriers.", False),
)

KINDS = dict.fromkeys(("subtypes", "assignment", "description"), _CHANGES) | {
    "drivers": (
        Variable("altered", _GENE, "i", "Patients in whom the gene is altered."),
        Variable("assayed", _GENE, "i", "Patients in whom it is known whether it is."),
        Variable("frequency", _GENE, "f", "Altered over assayed; 0 if nobody was assayed."),
        Variable("driver_share", _GENE, "f", "The share of its alterations that are drivers."),
        Variable("driver_frequency", _GENE, "f", "The share of patients in whom it is a driver."),
        Variable("evidence", _GENE, "f", "Log Bayes factor for some drivers against none."),
        Variable("p", _GENE, "f", "Bound on the chance of such evidence from passengers alone."),
        Variable("q", _GENE, "f", "Expected share of passengers among the genes down to it."),
        Variable("weight", _GENE, "f", "The probability that the gene is a driver."),
        Variable("passenger_rate", _GENE, "f", "The gene's share of all passenger mutations."),
        Variable("role", _GENE, "O", "A likely driver's role: oncogene, suppressor or empty."),
        Variable("hotspots", _GENE, "O", "Its likely hotspots, each with its carriers."),
        Variable("truncating_share", _GENE, "f", "The share of its variants that truncate it."),
        Variable("hotspot_gene", _HOTSPOT, "O", "The gene of a codon that many patients share."),
        Variable("hotspot_codon", _HOTSPOT, "i", "Its place in the protein."),
        Variable("hotspot_carriers", _HOTSPOT, "i", "Patients with a missense or in-frame change."),
        Variable("hotspot_probability", _HOTSPOT, "f", "The probability that it is selected for."),
    )
}
