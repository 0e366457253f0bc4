"""One gene for each amplicon, and the assays that a gene needs."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from distnet.omics import events
from distnet.omics.alterations import Alteration
from distnet.omics.events import event_rules, observed, with_events, with_rules
from distnet.omics.mutations import altered, coverage, select_rows

AMPLIFIED, DELETED, MISSENSE = 32, 64, 1


def cohort(flags, genes, profiled=255, **more):
    cell, flags = ("patient", "gene"), np.asarray(flags, np.uint8)
    return xr.Dataset(
        {
            "mutated": (cell, np.sign(flags)),
            "alteration": (cell, flags),
            "profiled": ("patient", np.broadcast_to(profiled, len(flags)).astype(np.uint8)),
            **{name: (cell, np.asarray(values, np.uint8)) for name, values in more.items()},
        },
        {"patient": [f"P{i:03}" for i in range(len(flags))], "gene": np.array(genes, object)},
    )


def frame(blocks, mutations):
    ones = select_rows(blocks, slice(None)).compute().toarray()
    return pd.DataFrame(ones, mutations.indexes["patient"], mutations.indexes["gene"])


def segments(seed=0):
    """Segments of random extent around a known target and two unknown ones, and a focal event."""
    random, flags = np.random.default_rng(seed), np.zeros((200, 1500), np.uint8)
    for peak, kind in {250: AMPLIFIED, 750: AMPLIFIED, 1200: DELETED}.items():
        for order, patient in enumerate(np.flatnonzero(random.random(200) < 0.3)):
            left, right = random.integers(20, 200, 2) * (order > 0)
            flags[patient, peak - left : peak + right + 1] = kind
    flags[random.random(200) < 0.2, 1490] = AMPLIFIED
    return flags, [{255: "ERBB2"}.get(index, f"G{index}") for index in range(1500)]


@pytest.mark.parametrize("hidden", [0, 0.2])
def test_an_amplicon_is_one_event_in_any_order_and_with_gaps(hidden):
    flags, genes = segments()
    is_hidden = np.random.default_rng(1).random(flags.shape) < hidden
    mutations = cohort(flags * ~is_hidden, genes, unmeasured=is_hidden * (AMPLIFIED | DELETED))
    found = frame(altered(with_events(mutations)), mutations).sum()
    common = found.index[found > 5]
    assert len(common) == 4
    assert {"ERBB2", "G1490"} <= set(common)
    assert found.drop(common).sum() < 0.1 * found[common].sum()
    shuffled = mutations.isel(gene=np.random.default_rng(0).permutation(1500))
    assert frame(altered(with_events(shuffled)), shuffled).sum()[found.index].equals(found)


def test_neighbours_on_a_panel_are_one_event_and_events_that_merely_go_together_are_not():
    random = np.random.default_rng(0)
    is_typed, is_amplified = random.random((2, 300)) < [[0.5], [0.2]]
    together = is_typed[:, None] & (random.random((300, 2)) < 0.75)
    common = random.random((300, 2)) < 0.92
    neighbours = is_amplified[:, None] & (random.random((300, 3)) < [0.98, 0.95, 1])
    genes = ["A", "B", "C", "D", "CCND1", "FGF3", "FGF4"]
    mutations = with_events(cohort(np.hstack([together, common, neighbours]) * AMPLIFIED, genes))
    assert list(mutations["gene"][mutations["counted"].values != 255].values) == ["FGF3", "FGF4"]
    curated = with_events(mutations.drop_vars("counted").assign(curated=True))
    assert (curated["counted"] == 255).all()


def test_a_model_finds_its_amplicon_in_any_other_patients():
    (flags, genes), (others, _) = segments(), segments(seed=1)
    training = with_events(cohort(flags, genes))
    own = frame(altered(training), training).sum()
    new = with_rules(cohort(others, genes), rules := event_rules(training).compute())
    found, kept = frame(altered(new), new), own.index[own > 5]
    assert (found[kept].values == (others[:, pd.Index(genes).get_indexer(kept)] > 0)).all()
    alone = with_rules(cohort(others, genes).isel(patient=[7]), rules)
    assert frame(altered(alone), alone).equals(found.iloc[[7]])
    sequenced = cohort([[MISSENSE]], ["G1"]).drop_vars("profiled")
    assert not coverage(with_rules(sequenced, rules), kept).assayed().any()


def test_a_gene_is_known_only_where_the_assays_that_matter_for_it_were_done(no_compute):
    flags = np.zeros((40, 3), np.uint8)
    flags[::2, 0] = flags[::4, 1] = MISSENSE
    flags[1, 0] = flags[1:20:2, 1] = DELETED
    flags[:10, 2] = AMPLIFIED
    profiled = np.repeat([255, Alteration.SMALL_VARIANT], 20)
    with no_compute():
        mutations = with_events(cohort(flags, ["MUTATED", "BOTH", "AMPLIFIED"], profiled))
        ones = observed(mutations)
    found = coverage(mutations)
    assert found.assayed()[found.pattern].sum(0).tolist() == [40, 20, 20]
    assert frame(ones, mutations).sum().tolist() == [21, 15, 10]


def test_a_large_cohort_shows_its_segments_in_some_of_its_patients(monkeypatch):
    monkeypatch.setattr(events, "MAX_SEGMENT_PATIENTS", 150)
    monkeypatch.setattr("distnet.omics.mutations.MAX_BLOCK_PATIENTS", 64)
    mutations = with_events(cohort(*segments()))
    assert (frame(altered(mutations), mutations).sum() > 10).sum() == 4
