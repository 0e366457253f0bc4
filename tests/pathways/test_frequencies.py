import numpy as np
import pytest
import xarray as xr

from distnet.omics.alterations import Alteration
from distnet.omics.strata import burden_strata
from distnet.pathways.comparison import compare_gene_sets
from distnet.pathways.frequencies import group_frequencies
from distnet.pathways.scaling import scale_frequencies
from distnet.scheduler import loaded
from tests.oracles.pathways import mantel_haenszel
from tests.pathways.conftest import as_groups, as_mutations, find, labelled


@pytest.fixture(scope="module")
def confounded():
    """Group 1 has more passengers. Gene 0 is a long one, and gene 1 drives group 0."""
    random = np.random.default_rng(0)
    group = np.arange(2400) % 2
    chance = np.minimum(random.lognormal(-3.5, 0.7, (2400, 1)) * (1 + group[:, None]), 0.2)
    chance = chance * np.r_[4, np.ones(299)]
    chance[:, 1] = np.where(group, 0.01, 0.15)
    return random.random(chance.shape) < chance, group


def test_excess_is_mantel_and_haenszels_and_drops_passengers(confounded):
    mutated, group = confounded
    found = group_frequencies(as_mutations(mutated), as_groups(group)).compute()
    stratum = burden_strata(mutated.sum(1), 0 * group, size=10, width=1.25)
    for c in range(2):
        np.testing.assert_allclose(found["frequency"][c], mutated[group == c].mean(0))
        expected = mantel_haenszel(mutated, group == c, stratum)
        np.testing.assert_allclose(found["excess"][c], expected, atol=1e-9)
    assert found["frequency"][1, 0] - found["frequency"][0, 0] > 0.1 > 0.04 > found["excess"][1, 0]
    assert np.argwhere(found["specificity"].values > 5).tolist() == [[0, 1]]


def test_passengers_weigh_nothing_unless_specific_to_a_group(confounded):
    mutated, group = confounded
    frequencies = group_frequencies(as_mutations(mutated), as_groups(group)).compute()
    drivers = labelled([0.04, 0.001, 0.5], "gene").to_dataset(name="weight")
    expected = np.zeros((2, 300))
    expected[:, 1:3] = frequencies["excess"].clip(min=0)[:, 1:3] * [1, 0.5]
    np.testing.assert_allclose(
        scale_frequencies(frequencies, drivers)["factorised"], expected, 1e-6
    )


def test_counting_and_scaling_are_lazy(cohort, no_compute):
    with no_compute():
        target = scale_frequencies(group_frequencies(cohort.mutations.chunk(), cohort.groups))
    assert target["factorised"].chunks


def test_steps_go_by_labels(cohort, scheduler):
    mutations, groups, gene_sets = cohort.mutations[["mutated"]], cohort.groups, cohort.gene_sets
    backwards = {"patient": slice(None, None, -1), "gene": slice(None, None, -1)}
    genes = list(mutations["gene"].values)
    padded = mutations.isel(backwards).reindex(gene=["EXTRA", *genes]).transpose()
    xr.testing.assert_allclose(
        loaded(group_frequencies(padded, groups["group"], genes=genes)),
        loaded(group_frequencies(mutations, groups)),
    )
    turned = gene_sets.reindex(gene=[*genes[::-1], "EXTRA"]).transpose()
    xr.testing.assert_allclose(
        compare_gene_sets(padded, groups, turned), compare_gene_sets(mutations, groups, gene_sets)
    )


def test_steps_take_another_tools_clusters_and_test_them_only_when_told_to(cohort):
    subtype = cohort.groups["group"].astype(int).rename("subtype").drop_attrs().copy()
    subtype[:5] = 0
    tested = compare_gene_sets(cohort.mutations, subtype, cohort.gene_sets)
    assert list(tested["group"].values) == ["0", "1", "2", "3"]
    assert tested["p"].isnull().all()
    stated = compare_gene_sets(cohort.mutations, subtype, cohort.gene_sets, independent_groups=True)
    assert stated["q"].min() < 1e-10


@pytest.fixture(scope="module")
def partly_profiled(cohort):
    """A set's first gene is amplified in half of those assayed, who are mostly in group 1."""
    random = np.random.default_rng(0)
    mutated = cohort.mutations["mutated"].compute().copy()
    is_assayed = random.random(300) < np.where(cohort.groups["group"] == "1", 0.9, 0.3)
    mutated[:, 0] = 0
    kinds = mutated * np.uint8(Alteration.MISSENSE)
    kinds[np.flatnonzero(is_assayed)[::2], 0] = int(Alteration.AMPLIFICATION)
    profiled = np.uint8(Alteration.SMALL_VARIANT) + is_assayed * np.uint8(Alteration.COPY_NUMBER)
    variables = {"alteration": kinds, "profiled": ("patient", profiled)}
    return xr.Dataset({"mutated": (kinds > 0).astype(np.uint8), **variables})


def test_a_patient_who_was_not_assayed_is_unknown(cohort, partly_profiled):
    found = group_frequencies(partly_profiled, cohort.groups).isel(gene=0).compute()
    is_assayed = partly_profiled["profiled"] > Alteration.SMALL_VARIANT
    assayed = partly_profiled["mutated"][:, 0].where(is_assayed)
    np.testing.assert_allclose(found["frequency"], assayed.groupby(cohort.groups["group"]).mean())
    assert (found["specificity"] < 1e-9).all()


def test_the_published_preset_uses_mutations_alone(cohort, partly_profiled):
    default, published = (
        find(cohort, mutations=partly_profiled, preset=preset, iterations=1)["frequency"][:, 0]
        for preset in ("default", "published")
    )
    assert (default > 0.3).all()
    assert (published == 0).all()
