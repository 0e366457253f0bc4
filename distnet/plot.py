"""The figures of the reports.

Each function takes a result, as an analysis or `distnet.open` returns it, and gives a Matplotlib
figure: change it, or save it with `figure.savefig("name.pdf")` (or .png, or .svg). Most can draw on
axes of your own, given as `ax`.
"""

from distnet.report.evaluation.figures import (
    bootstrap_distributions as bootstrap_distributions,
)
from distnet.report.evaluation.figures import (
    roc_and_precision_recall as roc_and_precision_recall,
)
from distnet.report.networks.activity_figures import activity_by_group as activity_by_group
from distnet.report.networks.activity_figures import activity_by_replicate as activity_by_replicate
from distnet.report.networks.figures import busiest_regulators as busiest_regulators
from distnet.report.networks.figures import fit_error as fit_error
from distnet.report.networks.figures import neighbourhood as neighbourhood
from distnet.report.pathways.figures import pathway_objective as pathway_objective
from distnet.report.pathways.figures import pathway_scores as pathway_scores
from distnet.report.pathways.figures import top_pathways as top_pathways
from distnet.report.subtypes.cohort import burden as burden
from distnet.report.subtypes.cohort import known_classes as known_classes
from distnet.report.subtypes.cohort import patient_fit as patient_fit
from distnet.report.subtypes.genes import cooccurrence as cooccurrence
from distnet.report.subtypes.genes import driver_match as driver_match
from distnet.report.subtypes.genes import drivers as drivers
from distnet.report.subtypes.genes import markers as markers
from distnet.report.subtypes.lollipop import lollipop as lollipop
from distnet.report.subtypes.oncoprint import oncoprint as oncoprint
from distnet.report.subtypes.ratios import driver_hazards as driver_hazards
from distnet.report.subtypes.ratios import hazard_ratios as hazard_ratios
from distnet.report.subtypes.ratios import odds_ratios as odds_ratios
from distnet.report.subtypes.stability import choice_of_k as choice_of_k
from distnet.report.subtypes.stability import consensus as consensus
from distnet.report.subtypes.subnetworks import subnetworks as subnetworks
from distnet.report.subtypes.survival import survival as survival
