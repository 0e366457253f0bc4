import pytest

import distnet


def find(cohort, **options):
    """The analysis of a simulated cohort; any of its inputs can be replaced."""
    names = ("mutations", "groups", "network", "gene_sets")
    inputs = {name: getattr(cohort, name) for name in names}
    return distnet.find_pathways(**inputs | {"quiet": True, "report": False} | options)


@pytest.fixture(scope="session")
def cohort():
    return distnet.simulate_mutations(patients=300, subtypes=3, genes=400, gene_sets=40)


@pytest.fixture(scope="session")
def result(cohort):
    return find(cohort).compute()
