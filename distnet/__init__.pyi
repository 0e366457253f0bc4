from .compute.clusters.connect import cluster as cluster
from .errors import ClusterError as ClusterError
from .errors import DistnetError as DistnetError
from .errors import InputError as InputError
from .errors import StoreError as StoreError

__version__: str
from .api.opening import open as open
from .api.simulate import simulate_expression as simulate_expression
from .api.simulate import simulate_mutations as simulate_mutations
from . import plot as plot
from .api.prior import build_gold_standard as build_gold_standard
from .api.prior import build_prior as build_prior
from .api.files import import_files as import_files
from .api.files import info as info
from .formats.clinical import read_clinical as read_clinical
from .formats.edges import read_edges as read_edges
from .formats.expression import read_expression as read_expression
from .formats.gene_sets import read_gene_sets as read_gene_sets
from .formats.groups import read_groups as read_groups
from .formats.mutations import read_mutations as read_mutations
from .formats.network import read_network as read_network
from .api.pathways import find_pathways as find_pathways
from .api.netnmf import mixed_netNMF as mixed_netNMF
from .api.subtypes import assign_subtypes as assign_subtypes
from .api.subtypes import stratify as stratify
from .api.grn import infer_grn as infer_grn
from .api.evaluation import evaluate_grn as evaluate_grn
