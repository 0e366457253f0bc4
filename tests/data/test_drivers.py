import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import distnet
from distnet.data import mutations as reading
from distnet.data.alterations import Alteration
from distnet.data.drivers import COLUMNS, driver_table, exposure, find_drivers
from distnet.data.kernels.discoveries import false_discovery_rates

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
    assert driver_table(find_drivers(mutations))["gene"][:3].tolist() == PLANTED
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


def test_kernels_match_scipy():
    random = np.random.default_rng(0)
    p = random.random(20)
    np.testing.assert_allclose(false_discovery_rates(p**3), stats.false_discovery_control(p**3))
    np.testing.assert_allclose(
        false_discovery_rates(np.array([0.01, np.nan, 0.04])), [0.02, np.nan, 0.04]
    )


@pytest.fixture(scope="module")
def read(data_dir):
    return lambda name: distnet.read_mutations(data_dir / f"known_subtypes/{name}.maf.xz")


@pytest.mark.parametrize(
    ("name", "known"),
    [
        ("LGG", "IDH1 ATRX TP53 CIC FUBP1 IDH2 EGFR PTEN"),
        ("UCEC", "PTEN PIK3CA TP53 CTNNB1 ARID1A PIK3R1 KRAS"),
        ("PCPG", "HRAS NF1 EPAS1 RET"),
    ],
)
def test_known_drivers_lead_and_titin_does_not(read, name, known):
    mutations = read(name)
    ranked = driver_table(find_drivers(mutations))["gene"].tolist()
    assert {*known.split()} <= {*ranked[:20]}
    assert ranked.index("TTN") > 50
    burden = reading.burden(mutations).values
    alike = mutations.isel(patient=abs(stats.rankdata(burden) / len(burden) - 0.5) < 0.15)
    weight = find_drivers(alike)["weight"]
    assert weight.reindex(gene=["TTN", "MUC16"]).fillna(0).max() < 0.2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["LGG", "UCEC", "PCPG"])
def test_q_keeps_its_promise_on_passengers_with_real_burdens(read, name):
    mutated, random = read(name)["mutated"].values, np.random.default_rng(0)
    uneven = [random.lognormal(0, spread, 15_000) for spread in (0.5, 1, 1, 1.5, 1.5)]
    cohorts = (passengers(random, mutated.sum(1), rates) for rates in [*uneven, mutated.sum(0)] * 2)
    assert sum(bool(called(find_drivers(dataset(cohort)))) for cohort in cohorts) <= 1
