from .compute.clusters.connect import cluster as cluster
from .errors import ClusterError as ClusterError
from .errors import DistnetError as DistnetError
from .errors import InputError as InputError
from .errors import StoreError as StoreError

__version__: str
from .api.opening import open as open
from .simulate.expression import simulate_expression as simulate_expression
from .api.simulate import simulate_mutations as simulate_mutations
from . import plot as plot
