import numpy as np
import pandas as pd
import pytest
import xarray as xr

import distnet
from distnet.api.tsv import write_table
from distnet.errors import InputError
from distnet.pathways import schedules, solver
from distnet.pathways.comparison import compare_gene_sets
from distnet.pathways.factorisation import tri_factorise
from distnet.pathways.frequencies import group_frequencies
from distnet.pathways.pathway_tables import (
    added_genes,
    cohort_pathways,
    pathway_genes,
    pathway_tables,
    ranked_pathways,
)
from distnet.pathways.scaling import scale_frequencies
from tests.pathways.conftest import find


def test_planted_pathways_come_first_and_are_significant(cohort, result):
    for group, planted in cohort.pathways.groupby("group"):
        best = ranked_pathways(result, group, top=2)
        assert set(best["pathway"]) == set(planted["pathway"])
        assert (best["q"] < 1e-10).all()
    assert result.attrs["findings"]["converged"]


def test_exactly_the_withheld_genes_are_added_with_their_evidence(cohort, result):
    added = added_genes(result)
    assert sorted(added[["group", "pathway", "gene"]].values.tolist()) == sorted(
        cohort.pathways.values.tolist()
    )
    source, target = (cohort.network[end].values for end in ("source", "target"))
    for row in added.itertuples():
        linked = {*target[source == row.gene], *source[target == row.gene]}
        member = cohort.gene_sets["member"].sel(gene_set=row.pathway).to_series()
        assert set(row.neighbours.split(", ")) == linked & set(member.index[member > 0])
        carriers = cohort.mutations["mutated"].sel(gene=row.gene)[
            cohort.groups["group"] == row.group
        ]
        assert row.frequency == pytest.approx(float(carriers.mean()))
        assert row.weight == result["membership"].sel(gene=row.gene, gene_set=row.pathway)


def test_driving_genes_are_the_sets_most_mutated(cohort):
    result = find(cohort, scaling="frequency")
    genes = pathway_genes(result, "1", top=1)
    labels = [f"{row.gene} ({100 * row.frequency:.3g}%)" for row in genes.itertuples()]
    drivers = ranked_pathways(result, "1")["driving_genes"][0].split(", ")
    assert len(drivers) == 5
    assert set(labels[:3]) < set(drivers) < set(labels[:8])


def test_duplicating_the_cohort_changes_no_frequency_score(cohort):
    def tripled(dataset):
        copies = [dataset.assign_coords(patient=dataset["patient"] + copy) for copy in "abc"]
        return xr.concat(copies, "patient")

    thrice = {"mutations": tripled(cohort.mutations), "groups": tripled(cohort.groups)}
    once, again = (find(cohort, scaling="frequency", **inputs) for inputs in ({}, thrice))
    np.testing.assert_allclose(again["association"], once["association"], rtol=1e-6)


def test_what_drives_every_group_is_reported_once_and_leads_none(cohort):
    member = cohort.gene_sets["member"].compute()
    planted = member.sel(gene_set=list(cohort.pathways["pathway"])).any("gene_set")
    shared = member.isel(gene=~planted.values).sum("gene").idxmax().item()
    genes = member["gene"][(member.sel(gene_set=shared) > 0) & ~planted].values[:10]
    mutations = cohort.mutations[["mutated"]].compute().copy(deep=True)
    mutations["mutated"].loc[{"gene": genes}] = np.random.default_rng(0).random((300, 10)) < 0.8
    result = find(cohort, mutations=mutations)
    assert cohort_pathways(result)["pathway"][0] == shared
    assert result.attrs["notes"][0].endswith(f"in the set {shared}.")
    assert set(result.attrs["findings"]["top_pathway"].values()) < set(cohort.pathways["pathway"])


def test_the_steps_give_the_analysis(cohort):
    frequencies = group_frequencies(cohort.mutations, cohort.groups)
    target = scale_frequencies(frequencies, scaling="frequency")
    fit = tri_factorise(target, cohort.gene_sets, cohort.network)
    tested = compare_gene_sets(cohort.mutations, cohort.groups, cohort.gene_sets)
    whole = find(cohort, scaling="frequency")
    xr.testing.assert_allclose(fit["association"], whole["association"])
    xr.testing.assert_equal(tested[["z", "q"]], whole[["z", "q"]])


def test_tables_follow_a_result_that_was_cut_and_reordered(result):
    cut = result.isel(gene=slice(None, None, -1), gene_set=slice(None, 3, -1))
    whole, part = (
        pathway_genes(r, "1", top=40).set_index(["pathway", "gene"]) for r in (result, cut)
    )
    kept = whole[whole.index.get_level_values(0).isin(cut["gene_set"].values)]
    pd.testing.assert_frame_equal(part.sort_index(), kept.sort_index())


def test_passengers_give_no_discovery_although_groups_differ_in_burden():
    cohort = distnet.simulate_mutations(patients=3000, drivers=0, burden_spread=1.3)
    burden = cohort.mutations["mutated"].sum("gene").to_numpy()
    noisy = np.log(burden) + np.random.default_rng(0).normal(size=3000)
    groups = cohort.groups.assign(group=("patient", np.digitize(noisy, [2, 4]).astype(str)))
    findings = find(cohort, groups=groups).attrs["findings"]
    assert findings["significant_pairs"] == findings["added_genes"] == 0


def test_one_group_is_ranked_but_not_tested(cohort):
    result = find(cohort, groups=cohort.groups.isel(patient=cohort.groups["group"] == "2"))
    assert result.attrs["findings"]["top_pathway"]["2"] in set(cohort.pathways["pathway"][2:4])
    assert result[["z", "p", "q"]].to_dataarray().isnull().all()
    assert "only one" in result.attrs["notes"][1]
    assert result.attrs["findings"]["left_out"]["patients without a group"] > 100


def test_learned_groups_get_no_p_values(cohort, result):
    learned = find(cohort, learned_groups=True)
    xr.testing.assert_equal(learned[["rank", "z"]], result[["rank", "z"]])
    assert learned[["p", "q"]].to_dataarray().isnull().all()
    assert learned.sizes["addition"] == 0
    assert "circular" in learned.attrs["notes"][1]


def test_numbered_clusters_get_p_values_only_if_stated_independent(cohort, result):
    clusters = cohort.groups["group"].to_series().astype(int).rename("cluster")
    unknown = find(cohort, groups=clusters)
    assert unknown[["p", "q"]].to_dataarray().isnull().all()
    assert "--independent-groups" in unknown.attrs["notes"][1]
    xr.testing.assert_equal(find(cohort, groups=clusters, independent_groups=True), result)
    with pytest.raises(InputError, match="not both"):
        find(cohort, learned_groups=True, independent_groups=True)


@pytest.mark.slow
def test_every_way_of_handing_on_subtypes_is_known_for_what_it_is(cohort, tmp_path):
    quick = {"quiet": True, "report": False}
    result = distnet.stratify(cohort.mutations, cohort.network, "2-3", output=tmp_path, **quick)
    for k in (2, 3):
        expected = (
            result["subtype_at_k"].sel(candidate_k=k).to_series().loc[lambda n: n > 0].astype(str)
        )
        chosen = distnet.at_k(result, k)
        ways = [
            (source, k) for source in (result, tmp_path, tmp_path / "subtypes_by_k.tsv", chosen)
        ] + [(source, None) for source in (chosen, chosen["subtype"])]
        if k == result.attrs["findings"]["k"]:
            tables = [tmp_path / name for name in ("subtypes.tsv", "subtypes_by_k.tsv")]
            frame = result["subtype"].to_dataframe()
            ways += [(source, None) for source in (result, tmp_path, frame, *tables)]
        for source, asked in ways:
            groups = distnet.read_groups(source, k=asked)
            assert groups["group"].to_series().to_dict() == expected.to_dict()
            assert groups.attrs["learned_from_mutations"]


def test_subtypes_of_the_first_release_serve_as_groups(released, tmp_path):
    files = [released / "cohort" / name for name in ("network.tsv", "gene_sets.gmt")]
    for groups, k in {"subtypes": 2, "subtypes/subtypes_by_k.tsv": 3}.items():
        result = distnet.find_pathways(released / "mutations.zarr", released / groups, *files, k=k)
        assert list(result["group"].values) == ["1", "2", "3"][:k]
        assert result["p"].isnull().all()
        assert result.attrs["inputs"]["groups"]["source"].endswith(groups)
    with pytest.raises(InputError, match="recorded as learned"):
        distnet.find_pathways(
            released / "mutations.zarr", released / "subtypes", *files, independent_groups=True
        )


def test_a_result_of_the_first_release_gives_its_own_tables(released, tmp_path):
    for name, table in pathway_tables(distnet.open(released / "pathways")).items():
        write_table(table, str(tmp_path / name))
        assert (tmp_path / name).read_text() == (released / "pathways" / name).read_text()


def test_a_panel_is_neither_a_pathway_nor_a_denominator(cohort):
    passengers = distnet.simulate_mutations(patients=2000, genes=400, gene_sets=40, drivers=0)
    mutations, group = passengers.mutations.compute(), passengers.groups["group"].to_numpy()
    is_small = np.random.default_rng(0).random(2000) < np.where(group == "1", 0.9, 0.1)
    assayed = np.arange(400) < np.array([[390], [200]])
    mutations["mutated"] *= assayed[is_small.astype(int)]
    mutations = mutations.assign(
        panel=("patient", np.where(is_small, "small", "large").astype(object)),
        assayed=(("panel_name", "gene"), assayed),
    ).assign_coords(panel_name=np.array(["large", "small"], object))
    result = find(passengers, mutations=mutations)
    assert result.sizes["gene"] == 390
    assert result.attrs["findings"]["significant_pairs"] == 0
    sequenced = mutations["mutated"][(group == "1") & ~is_small, 200:390]
    np.testing.assert_allclose(result["frequency"].sel(group="1")[200:], sequenced.mean("patient"))


def test_sets_outside_the_gene_list_are_left_out(cohort):
    genes = list(cohort.network["gene"].values[:10])
    result = find(cohort, genes=genes)
    kept = int(cohort.gene_sets["member"].sel(gene=genes).any("gene").sum())
    assert result.sizes["gene_set"] == kept < 40
    assert f"gene sets without a member among the genes: {40 - kept}" in result.attrs["notes"][-1]


def test_groups_of_other_patients_are_refused(cohort, tmp_path):
    groups = pd.DataFrame({"patient": ["X1", "X2"], "group": ["a", "b"]})
    with pytest.raises(InputError, match="X1"):
        find(cohort, groups=groups, output=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(schedules, "BLOCK_BYTES", 1)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("preset", [pytest.param("default", marks=pytest.mark.slow), "published"])
def test_blocked_equals_whole_for_any_chunking(cohort, preset, monkeypatch):
    options = {"preset": preset, "precision": "float64", "iterations": 4}
    mutations = cohort.mutations.chunk(patient=37)
    blocked = find(cohort, execution="blocked", mutations=mutations, **options)
    monkeypatch.undo()
    whole = find(cohort, execution="whole", **options)
    assert blocked.attrs["findings"]["execution"] == "blocked"
    xr.testing.assert_allclose(blocked, whole, rtol=1e-9, atol=1e-30)


@pytest.mark.usefixtures("small_blocks")
def test_interrupted_blocked_solve_goes_on_where_it_stopped(cohort, tmp_path, monkeypatch):
    options = {"execution": "blocked", "iterations": 4, "tolerance": 0, "threads": 1}
    expected = find(cohort, **options)
    update, calls = solver.update_membership, []

    def failing_once(*arguments):
        calls.append(None)
        if len(calls) == 8:
            raise OSError("the disk is full")
        return update(*arguments)

    monkeypatch.setattr(solver, "update_membership", failing_once)
    with pytest.raises(OSError, match="full"):
        find(cohort, output=tmp_path / "out", **options)
    xr.testing.assert_equal(find(cohort, output=tmp_path / "out", **options), expected)
    assert len(calls) == 3 * 4 + 2  # only the broken iteration is repeated


@pytest.mark.usefixtures("small_blocks", "scheduler")
def test_blocked_step_needs_no_job(cohort):
    frequency = group_frequencies(cohort.mutations, cohort.groups)["frequency"]
    blocked, whole = (
        tri_factorise(frequency, cohort.gene_sets, cohort.network, iterations=3, execution=way)
        for way in ("blocked", "whole")
    )
    xr.testing.assert_allclose(blocked, whole, rtol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("execution", ["whole", "blocked"])
def test_worker_processes_give_the_same_result_as_threads(execution):
    cohort = distnet.simulate_mutations(patients=2000, genes=20_000, gene_sets=900)
    options = {"execution": execution, "iterations": 3}
    xr.testing.assert_equal(find(cohort, workers=2, **options), find(cohort, **options))
