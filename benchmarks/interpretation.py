"""What describing subtypes adds to finding them, and the Cox model beside statsmodels'."""

import time
from collections.abc import Iterator
from pathlib import Path

import dask
import numpy as np
import pandas as pd
from statsmodels.duration.hazard_regression import PHReg

import distnet
from benchmarks.harness import Ratio, best_time
from distnet.api.describe import describe_subtypes
from distnet.subtypes.describe.cox import fit_cox
from distnet.subtypes.describe.risk_sets import RiskSets


def kernels(data: Path) -> Iterator[Ratio]:
    yield _statistics(data / "stratify")
    yield _cox(patients=20_000)


def _statistics(folder: Path) -> Ratio:
    mutations = distnet.read_mutations(folder / "BLCA_mutations.txt.gz")
    network = distnet.read_network(folder / "CancerSubnetwork.txt.gz")
    clinical = distnet.read_clinical(folder / "BLCA_survival.txt")
    with dask.config.set(scheduler="sync"):
        start = time.process_time()
        result = distnet.stratify(mutations, network, 4, weights="equal", quiet=True)
        found = time.process_time()
        describe_subtypes(result, mutations, clinical=clinical, quiet=True)
        described = time.process_time()
    work = "BLCA: survival, burden and markers"
    return Ratio(work, "stratify with equal weights", found - start, described - found, at_least=2)


def _cox(patients: int) -> Ratio:
    random = np.random.default_rng(0)
    terms = random.normal(size=(5, patients))
    follow_up, event = random.exponential(np.exp(-terms[0])), random.random(patients) < 0.6
    entry, stratum = follow_up * random.random(patients) / 2, random.integers(10, size=patients)
    table = pd.DataFrame({"time": follow_up, "event": event, "entry": entry, "stratum": stratum})
    design = {"entry": entry, "strata": stratum, "ties": "efron"}
    baseline = best_time(lambda: PHReg(follow_up, terms.T, event, **design).fit(), repeats=1)
    seconds = best_time(lambda: fit_cox(RiskSets.of(table), terms))
    work = f"Cox model of {patients:,} patients, with delayed entry and strata"
    return Ratio(work, "statsmodels' PHReg", baseline, seconds, at_least=2)
