"""The figures of the reports.

Each function takes a result, as an analysis or `distnet.open` returns it, and gives a Matplotlib
figure: change it, or save it with `figure.savefig("name.pdf")` (or .png, or .svg).
"""

from distnet.report.subtypes.cohort import burden as burden
from distnet.report.subtypes.cohort import survival as survival
from distnet.report.subtypes.genes import markers as markers
from distnet.report.subtypes.genes import subnetworks as subnetworks
from distnet.report.subtypes.stability import choice_of_k as choice_of_k
from distnet.report.subtypes.stability import consensus as consensus
