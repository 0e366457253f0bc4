import functools

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logit

import distnet
from benchmarks import drivers as benchmark
from distnet.omics import mutations as reading
from distnet.omics.alterations import Alteration
from distnet.omics.drivers import COLUMNS, driver_table, exposure, find_drivers
from distnet.omics.kernels.discoveries import false_discovery_rates
from distnet.omics.network import network_from

DIMS = ("patient", "gene")
PLANTED = ["G0", "G1", "G2"]


def dataset(flags):
    flags = np.asarray(flags, np.uint8)
    patients, genes = (
        [f"{dim[0].upper()}{i}" for i in range(n)] for dim, n in zip(DIMS, flags.shape, strict=True)
    )
    return xr.Dataset(
        {"mutated": (DIMS, (flags > 0).astype(np.uint8)), "alteration": (DIMS, flags)},
        {"patient": patients, "gene": genes},
    )


def passengers(random, burdens, rates):
    chance = -np.expm1(-np.outer(burdens, rates / rates.sum()))
    return random.random(chance.shape, np.float32) < chance


def planted(spread=1.0, seed=0):
    """Three drivers in 60, 30 and 20% of patients. G3 is a passenger at 15 times the usual rate."""
    random = np.random.default_rng(seed)
    burdens, rates = 30 * random.lognormal(0, spread, 400), random.lognormal(0, 0.7, 3000)
    rates[3] = 15 * rates.mean() if spread else 1
    mutated = passengers(random, burdens, rates)
    mutated[:, :3] |= random.random((400, 3)) < [0.6, 0.3, 0.2]
    return dataset(mutated), burdens, rates / rates.sum()


def on_panels(mutations, sizes):
    assayed = np.arange(mutations.sizes["gene"]) < np.c_[sizes]
    panel = np.arange(mutations.sizes["patient"]) % len(sizes)
    names = np.array(sizes).astype(str)
    return (mutations * assayed[panel]).assign(
        panel=("patient", names[panel]),
        assayed=xr.DataArray(assayed, {"panel_name": names}, ("panel_name", "gene")),
    )


def called(drivers):
    return sorted(drivers["gene"].values[drivers["q"] < 0.05])


def test_planted_drivers_are_found_with_their_shares():
    drivers = find_drivers(planted()[0])
    assert called(drivers) == PLANTED
    np.testing.assert_allclose(drivers["driver_frequency"][:3], [0.6, 0.3, 0.2], atol=0.06)
    assert drivers["weight"][:3].min() > 0.99
    assert drivers["weight"][3] < 0.2


def test_at_constant_burden_drivers_lead_by_their_number_and_long_genes_do_not():
    mutations = planted(spread=0)[0]
    assert sorted(driver_table(find_drivers(mutations))["gene"][:3]) == PLANTED
    names = ["G0", "TTN", *mutations["gene"].values[2:]]
    weight = find_drivers(mutations.assign_coords(gene=names))["weight"]
    assert weight["gene"][weight > 0.5].values.tolist() == ["G0", "G2"]


def test_the_passenger_model_recovers_rates_and_exposures(no_compute):
    mutations, burdens, rates = planted()
    drivers = find_drivers(mutations)
    with no_compute():
        found = exposure(drivers, mutations)
    assert float(drivers["passenger_rate"][3]) == pytest.approx(rates[3], rel=0.25)
    assert drivers["passenger_rate"][0] < 5 * rates.mean()
    assert np.median(found / burdens) == pytest.approx(1, abs=0.05)


def test_genes_off_a_panel_are_unknown():
    mutations, burdens, _ = planted()
    mutations = on_panels(mutations.roll(gene=-1, roll_coords=True), [600, 3000])
    drivers = find_drivers(mutations)
    assert called(drivers) == PLANTED
    assert drivers["assayed"].sel(gene=["G0", "G1"]).values.tolist() == [200, 400]
    assert float(drivers["frequency"].sel(gene="G0")) == pytest.approx(0.6, abs=0.08)
    ratio = exposure(drivers, mutations).values / burdens
    np.testing.assert_allclose([ratio[::2].mean(), ratio[1::2].mean()], 1, atol=0.12)


def test_truncating_variants_are_evidence():
    random = np.random.default_rng(0)
    mutated = passengers(random, np.full(300, 40), random.lognormal(0, 0.7, 2000))
    mutated[:, :2] = np.arange(300)[:, None] < 20
    is_cut = random.random(mutated.shape) < 0.12
    is_cut[:, :2] = np.arange(300)[:, None] < [19, 2]
    assert called(find_drivers(dataset(mutated * (1 + is_cut)))) == ["G0"]


@pytest.mark.parametrize(("burden", "genes"), [(1.5, 50), (4, 400), (40, 5000)])
def test_drivers_that_make_up_much_of_a_burden_are_found_and_no_passenger_is(burden, genes):
    random, n = np.random.default_rng(0), 3000
    mutated = passengers(random, burden * random.lognormal(0, 0.6, n), random.gamma(2, size=genes))
    mutated[:, :3] = (random.random((n, 1)) < 0.5) & (random.random((n, 3)) < 0.9)
    flags = mutated * (1 + (random.random(mutated.shape) < 0.1))
    flags[:, 0] = 2 * mutated[:, 0]
    drivers = find_drivers(dataset(flags))
    assert drivers["weight"][0] > 0.9
    assert set(called(drivers)) <= set(PLANTED)


def test_structural_events_count_among_those_assayed_and_not_as_burden():
    mutations, _, _ = planted()
    flags = mutations["alteration"].values.copy()
    flags[:80, 10] |= np.uint8(Alteration.FUSION)
    flags[np.arange(200), np.arange(100, 300)] |= np.uint8(Alteration.FUSION)
    profiled = np.where(np.arange(400) < 200, 255, Alteration.SMALL_VARIANT).astype(np.uint8)
    before, drivers = (
        find_drivers(d.assign(profiled=("patient", profiled))) for d in (mutations, dataset(flags))
    )
    assert called(drivers) == sorted([*PLANTED, "G10"])
    assert float(drivers["frequency"][10]) == pytest.approx(0.4, abs=0.03)
    found, expected = (
        d["evidence"].drop_isel(gene=[10, *range(100, 300)]) for d in (drivers, before)
    )
    np.testing.assert_allclose(found, expected, atol=0.05)


@pytest.mark.parametrize("spread", [0.5, 1.5])
def test_an_amplification_is_judged_beside_the_spread_of_the_others(spread):
    random = np.random.default_rng(0)
    amplified = passengers(random, np.full(400, 5), random.lognormal(0, spread, 4000))
    amplified[:60, 5] = spread < 1
    mutations = dataset(amplified * int(Alteration.AMPLIFICATION) | (np.arange(4000) > 3990))
    drivers = find_drivers(mutations.assign(profiled=("patient", np.full(400, 255, np.uint8))))
    assert called(drivers.isel(gene=slice(3990))) == ["G5"] * (spread < 1)


def test_order_alignment_blocks_and_schedulers_change_nothing(scheduler, monkeypatch):
    mutations = planted()[0].isel(patient=slice(100), gene=slice(400))
    expected = driver_table(find_drivers(mutations))
    monkeypatch.setattr(reading, "MAX_BLOCK_PATIENTS", 10)
    labels = {dim: ["extra", *mutations[dim].values[::-1]] for dim in DIMS}
    found = driver_table(find_drivers(mutations.reindex(labels).transpose().chunk(gene=150)))
    found, expected = (table.set_index("gene").sort_index() for table in (found, expected))
    pd.testing.assert_frame_equal(found, expected, atol=1e-3)


def test_the_matrix_is_read_once():
    calls = []

    def counting(graph, keys, **options):
        calls.append(keys)
        return dask.get(graph, keys)

    mutations = planted()[0].chunk(patient=100)
    with dask.config.set(scheduler=counting):
        drivers = find_drivers(mutations)
    assert len(calls) == 1
    assert not drivers.chunks


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(1, 6), st.sampled_from([0, 0.4, 1]))
def test_tiny_empty_and_full_cohorts_give_numbers(seed, n_patients, n_genes, density):
    random, shape = np.random.default_rng(seed), (n_patients, n_genes)
    mutations = dataset((random.random(shape) < density) * random.choice([1, 1, 2, 32], shape))
    drivers = find_drivers(mutations)
    assert np.isfinite(drivers[[*COLUMNS, "passenger_rate"]].to_dataframe()).all(axis=None)
    assert np.isfinite(exposure(drivers, mutations)).all()
    assert not called(drivers)


def test_false_discovery_rates_match_scipy():
    p = np.random.default_rng(0).random(20)
    np.testing.assert_allclose(false_discovery_rates(p**3), stats.false_discovery_control(p**3))
    np.testing.assert_allclose(
        false_discovery_rates(np.array([0.01, np.nan, 0.04])), [0.02, np.nan, 0.04]
    )


def with_variants(extra, seed=0, patients=300):
    """Passengers in 3,000 unknown genes of 500 codons, and (gene, effect, codons) on top."""
    random = np.random.default_rng(seed)
    row, gene = np.nonzero(passengers(random, np.full(patients, 30), random.gamma(8, size=3000)))
    effect = random.choice(["missense", "nonsense", "frameshift"], len(row), p=[0.9, 0.06, 0.04])
    rows = [*zip(row, gene, effect, random.integers(1, 501, len(row)), strict=True)]
    rows = [own for own in rows if own[1] not in {gene for gene, *_ in extra}]
    for gene, effect, codons in extra:
        carriers = random.choice(patients, len(codons), replace=False)
        rows += [(row, gene, effect, codon) for row, codon in zip(carriers, codons, strict=True)]
    flags, lines = np.zeros((patients, 3000), np.uint8), [[] for _ in range(patients)]
    for row, gene, effect, codon in rows:
        flags[row, gene] |= 1 if effect == "missense" else 2
        lines[row].append(f"G{gene}\t{effect}\t{codon}\t{'' if codon else '100G>A'}")
    return dataset(flags).assign(variants=("patient", np.array([*map("\n".join, lines)], object)))


def test_the_table_says_why_a_gene_is_a_driver():
    scattered = np.arange(20, 500, 20)
    extra = [(0, "missense", [12] * 30 + [61] * 6 + [480]), (1, "nonsense", scattered)]
    drivers = find_drivers(with_variants([*extra, (1, "missense", scattered[:6] + 1)]))
    table = driver_table(drivers).set_index("gene")
    assert called(drivers) == ["G0", "G1"]
    assert table["role"][:3].tolist() == ["oncogene", "suppressor", ""]
    assert table["hotspots"][:2].tolist() == ["codon 12 (30), codon 61 (6)", ""]
    assert table["truncating_share"][:2].tolist() == [0, 0.8]
    hotspots = drivers.drop_dims("gene").to_dataframe().query("hotspot_probability > 0.9")
    assert hotspots.iloc[:, :3].values.tolist() == [["G0", 12, 30], ["G0", 61, 6]]
    assert drivers.attrs["without"] == ["known gene lengths and constraint"]


def test_a_shared_codon_is_evidence():
    extra = [(0, "missense", [12] * 8 + [13] * 6 + [495]), (1, "missense", np.arange(1, 16) * 33)]
    evidence = find_drivers(with_variants(extra))["evidence"]
    assert evidence[0] > evidence[1] + 5


@pytest.mark.parametrize(("effect", "codon"), [("missense", 400), ("nonsense", 0)])
def test_a_lone_site_is_believed_unless_the_cohort_is_full_of_them(effect, codon):
    real = (0, "nonsense", np.arange(20, 500, 20))
    lone = [(gene, effect, [codon] * 25) for gene in range(1, 30)]
    assert called(find_drivers(with_variants([real, lone[0]]))) == ["G0", "G1"]
    assert called(find_drivers(with_variants([real, *lone]))) == ["G0"]


def test_a_gene_outside_the_table_is_as_long_as_its_variants_show():
    extra = [(0, "missense", np.arange(1, 41) * 200), (1, "missense", np.arange(1, 41) * 5)]
    long, short = find_drivers(with_variants(extra))["weight"].values[:2]
    assert long < 0.01
    assert short > 0.9


def test_neighbours_of_drivers_gain_and_other_hubs_do_not():
    extra = [(gene, "nonsense", np.arange(1, 21 if gene < 4 else 5) * 24) for gene in range(6)]
    mutations, ring = with_variants(extra), np.arange(10, 2000)
    source = np.r_[[4] * 4, [5] * 4, ring]
    network = network_from(mutations["gene"], source, np.r_[0:4, 10:14, ring + 1])
    plain, linked = (find_drivers(mutations, own)["weight"].values for own in (None, network))
    assert logit(linked[4]) > logit(plain[4]) + 2
    assert logit(linked[5]) == pytest.approx(logit(plain[5]), abs=0.3)
    foreign = network_from(["A", "B"], np.array([0]), np.array([1]))
    np.testing.assert_allclose(find_drivers(mutations, foreign)["weight"], plain)


def test_a_curated_cohort_has_only_drivers():
    mutations = planted()[0].isel(gene=slice(40)).assign(curated=("patient", np.ones(400, bool)))
    drivers = find_drivers(mutations)
    assert (drivers["weight"] == (drivers["altered"] > 0)).all()
    assert (drivers["driver_frequency"] == drivers["frequency"]).all()
    assert not drivers["passenger_rate"].any()
    assert not exposure(drivers, mutations).any()


def test_pairs_say_what_they_lack_and_get_no_role():
    drivers = find_drivers(planted()[0][["mutated"]])
    assert called(drivers) == PLANTED
    assert len(drivers.attrs["without"]) == 3
    assert set(drivers["role"].values) == {""}
    assert drivers["truncating_share"].isnull().all()


def test_a_huge_cohort_of_uneven_passengers_has_no_driver():
    random, n = np.random.default_rng(0), 20_000
    burdens, rates = 6 * random.lognormal(0, 1, n), random.lognormal(0, 0.8, 200)
    # Each gene follows burden in its own way, and has its own share of truncating variants.
    chance = -np.expm1(-rates / rates.sum() * burdens[:, None] ** random.normal(1, 0.03, 200))
    is_cut = random.random(chance.shape) < random.beta(12, 88, 200)
    assert not called(find_drivers(dataset((random.random(chance.shape) < chance) * (1 + is_cut))))


@pytest.fixture(scope="module")
def read(data_dir):
    return functools.cache(lambda path: distnet.read_mutations(data_dir / path, quiet=True))


@pytest.mark.parametrize(
    ("path", "known"),
    [
        ("known_subtypes/LGG.maf.xz", "IDH1 ATRX TP53 CIC FUBP1 IDH2 EGFR PTEN NOTCH1"),
        ("known_subtypes/LIHC.maf.xz", "TP53 CTNNB1 AXIN1 ARID1A"),
        ("known_subtypes/UCEC.maf.xz", "PTEN PIK3CA TP53 CTNNB1 ARID1A PIK3R1 KRAS"),
        ("drivers/cohorts/STAD.maf.gz", "TP53 ARID1A PIK3CA KRAS APC CDH1 RHOA SMAD4"),
        ("studies/nsclc_pd1_msk_2018", "TP53 KRAS STK11 EGFR RBM10 SMARCA4 CDKN2A"),
    ],
)
def test_known_drivers_lead_and_titin_and_artefacts_do_not(read, path, known):
    table = driver_table(find_drivers(read(path))).query("q < 0.1")
    assert {*known.split()} <= {*table["gene"][:20]}
    assert not {"TTN", "MUC16", "KRT75", "CBWD1"} & {*table["gene"]}


@pytest.mark.slow
def test_more_known_drivers_are_called_than_by_mutsig(read, data_dir):
    calls = [
        ("distnet", name, gene)
        for name in benchmark.TUNING + benchmark.OTHERS
        for gene in benchmark.called(read(f"drivers/cohorts/{name}.maf.gz"))
    ]
    scores = benchmark.scored(pd.DataFrame(calls, columns=["method", "cohort", "gene"]), data_dir)
    assert scores["all", "known"].item() >= 14.5
    assert scores["all", "precision"].item() >= 0.74


@pytest.mark.slow
@pytest.mark.parametrize("name", ["LGG", "UCEC", "PCPG"])
def test_q_keeps_its_promise_on_passengers_with_real_burdens(read, name):
    mutated = read(f"known_subtypes/{name}.maf.xz")["mutated"].values
    random = np.random.default_rng(0)
    uneven = [random.lognormal(0, spread, 15_000) for spread in (0.5, 1, 1, 1.5, 1.5)]
    cohorts = (passengers(random, mutated.sum(1), rates) for rates in [*uneven, mutated.sum(0)] * 2)
    assert sum(bool(called(find_drivers(dataset(cohort)))) for cohort in cohorts) <= 1
