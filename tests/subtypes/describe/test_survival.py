import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight, survdiff

from distnet.subtypes.describe import cox, life_table
from distnet.subtypes.describe.concordance import Pairs
from distnet.subtypes.describe.describe_tables import median_time
from distnet.subtypes.describe.hazards import driver_models
from distnet.subtypes.describe.hazards import subtype_models as cox_models
from distnet.subtypes.describe.life_table import LifeTable
from distnet.subtypes.describe.risk_sets import RiskSets
from tests.subtypes.describe.worked_examples import LOG_WHITE_CELLS, MAINTENANCE, REMISSION


def kaplan_meier(follow_up):
    curves = follow_up.groupby("subtype")[["time", "event"]].apply(life_table.kaplan_meier)
    return curves.reset_index("subtype")


def fit_cox(time, event, terms):
    follow_up = pd.DataFrame({"time": time, "event": event})
    before = np.append(1, life_table.kaplan_meier(follow_up)["survival"])[:-1]
    return cox.fit_cox(RiskSets.of(follow_up), terms, 1 - before)


def registry(seed, n=120):
    """Tied times, entries that tie with none, and three centres."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"subtype": random.integers(1, 4, n), "age": random.normal(60, 9, n)})
    table["time"] = np.ceil(20 * random.exponential(np.exp(-0.4 * table["subtype"])))
    table["entry"] = (np.floor(0.6 * table["time"] * random.random(n)) - 0.5).clip(0)
    arm = pd.Categorical(np.where(np.arange(n) % 5 < 2, "new", "usual"))
    return table.assign(event=random.random(n) < 0.8, stratum=random.integers(3, size=n), arm=arm)


def statsmodels_cox(table, *terms):
    design = {"entry": table["entry"], "strata": table["stratum"], "ties": "efron"}
    terms = np.array(terms, float).T
    return PHReg(table["time"], terms - terms.mean(axis=0), table["event"], **design).fit()


def log_rank(follow_up):
    return dict(zip(["statistic", "df", "p"], LifeTable.of(follow_up).log_rank(), strict=True))


def printed(value, digits):
    return pytest.approx(value, abs=0.51 * 10.0**-digits)


def test_kaplan_meier_of_the_remission_trial():
    curves = dict(list(kaplan_meier(REMISSION).groupby("subtype")))
    treated = curves[1]
    assert list(treated["time"]) == [6, 7, 10, 13, 16, 22, 23]
    assert list(treated["at_risk"]) == [21, 17, 15, 12, 11, 7, 6]
    expected = [0.8571, 0.8067, 0.7529, 0.6902, 0.6275, 0.5378, 0.4482]
    assert list(treated["survival"]) == printed(expected, 4)
    assert list(treated.iloc[0][["lower", "upper"]]) == printed([0.6197, 0.9516], 4)
    assert list(treated.iloc[-1][["lower", "upper"]]) == printed([0.1881, 0.6801], 4)
    assert curves[2]["survival"].iloc[-1] == 0
    assert [median_time(curve["time"], curve["survival"]) for curve in curves.values()] == [23, 8]


def test_median_of_uncensored_times_is_their_median():
    times = pd.DataFrame({"subtype": 1, "time": [1.0, 2, 6, 9], "event": True})
    curve = kaplan_meier(times)
    assert median_time(curve["time"], curve["survival"]) == 4
    assert np.isnan(median_time(curve["time"][:1], curve["survival"][:1]))


def test_log_rank_of_both_trials():
    assert log_rank(REMISSION)["statistic"] == printed(16.79, 2)
    assert log_rank(REMISSION)["p"] == printed(4.17e-5, 7)
    assert log_rank(MAINTENANCE)["p"] == printed(0.0653, 4)


def test_cox_of_the_maintenance_trial():
    tests, ratios = cox_models(MAINTENANCE, [])
    assert tests[0]["statistic"] == printed(3.38, 2)
    assert list(ratios.iloc[0][["hazard_ratio", "lower", "upper"]]) == printed(
        [2.498, 0.916, 6.813], 3
    )
    assert ratios["p"][0] == printed(0.0737, 4)


def test_cox_of_the_remission_trial_with_a_covariate():
    tests, ratios = cox_models(REMISSION, [LOG_WHITE_CELLS])
    assert tests[0]["statistic"] == printed(16.35, 2)
    coefficients = np.log(ratios["hazard_ratio"].dropna())  # burden is constant here
    assert list(coefficients) == printed([1.5721] * 2 + [1.3861, 1.6909] * 2, 4)


@given(st.integers(0, 10**6), st.sampled_from([1, 5, 1000]))
def test_cox_agrees_with_statsmodels(seed, ticks):
    random = np.random.default_rng(seed)
    terms = random.normal(size=(3, 80)) * [[1], [30], [0.01]] + [[0], [2000], [0]]
    time = np.ceil(ticks * random.exponential(np.exp(-terms[0])))
    event = random.random(80) < 0.7
    fit = fit_cox(time, event, terms)
    expected = PHReg(time, (terms.T - terms.mean(axis=1)), event, ties="efron").fit()
    assert_allclose(fit.coefficients, expected.params, rtol=1e-6)
    assert_allclose(fit.standard_errors, expected.bse, rtol=1e-6)
    assert fit.log_likelihood == pytest.approx(expected.llf)


@given(st.integers(0, 10**6))
def test_log_rank_of_all_and_of_each_pair_agrees_with_statsmodels(seed):
    random = np.random.default_rng(seed)
    columns = random.integers(1, 5, 90), random.integers(1, 12, 90), random.random(90) < 0.6
    follow_up = pd.DataFrame(dict(zip(["subtype", "time", "event"], columns, strict=True)))

    def expected(patients):
        return survdiff(patients["time"], patients["event"].astype(int), patients["subtype"])[0]

    assert log_rank(follow_up)["statistic"] == pytest.approx(expected(follow_up))
    pairs = LifeTable.of(follow_up).pairwise()
    assert len(pairs) == 6
    for pair in pairs.itertuples():
        both = follow_up[follow_up["subtype"].isin([pair.subtype, pair.other])]
        assert pair.statistic == pytest.approx(expected(both))


@given(st.integers(0, 10**6))
def test_proportionality_is_the_score_test_of_terms_that_change_with_time(seed):
    random = np.random.default_rng(seed)
    terms = random.normal(size=(2, 60))
    time, event = np.ceil(9 * random.exponential(np.exp(-terms[0]))), random.random(60) < 0.8
    fit = fit_cox(time, event, terms)
    risk, survival = np.exp(fit.coefficients @ terms), 1.0
    score, information = np.zeros(4), np.zeros((4, 4))
    for moment in np.unique(time[event]):
        extended = np.vstack([terms, (1 - survival) * terms])
        tied = event & (time == moment)
        score += extended[:, tied].sum(axis=1)
        for share in np.arange(tied.sum()) / tied.sum():
            weight = risk * ((time >= moment) - share * tied)
            score -= np.average(extended, axis=1, weights=weight)
            information += np.cov(extended, aweights=weight, bias=True)
        survival *= 1 - tied.sum() / (time >= moment).sum()
    for tested in ([0], [1], [0, 1]):
        kept = [0, 1, *(2 + term for term in tested)]
        statistic = score[kept] @ np.linalg.solve(information[np.ix_(kept, kept)], score[kept])
        expected = stats.chi2.sf(statistic, len(tested))
        assert fit.proportional_p(tested) == pytest.approx(expected, rel=1e-5)


def test_proportionality_keeps_its_level_and_finds_crossing_curves():
    random, arm = np.random.default_rng(0), np.arange(200) % 2

    def rejected(time):
        return fit_cox(np.minimum(time, 2), time < 2, [arm]).proportional_p([0]) < 0.05

    assert 8 <= sum(rejected(random.exponential(1 / (1 + arm))) for _ in range(300)) <= 23
    assert all(rejected(random.weibull(0.7 + arm)) for _ in range(10))


def test_subtype_without_events_has_a_test_but_no_ratio():
    spared = MAINTENANCE.assign(subtype=0, event=False)
    follow_up = pd.concat([spared, MAINTENANCE], ignore_index=True).eval("subtype = subtype + 1")
    tests, ratios = cox_models(follow_up, [])
    ratios = ratios[ratios["model"] == "subtype"].set_index("term")["hazard_ratio"]
    assert np.isnan(ratios["subtype 1 vs 2"])
    assert ratios["subtype 3 vs 2"] == printed(2.498, 3)
    assert tests[0]["df"] == 2
    assert tests[0]["p"] < 1e-4


def test_covariate_that_repeats_subtype_leaves_nothing_to_test():
    tests, _ = cox_models(REMISSION, [REMISSION["subtype"].rename("arm").astype("category")])
    assert tests[-1]["df"] == 0
    assert np.isnan(tests[-1]["p"])


def test_covariate_that_orders_the_events_has_no_ratio():
    time = np.arange(1.0, 41)
    fit = fit_cox(time, np.ones(40, bool), time[None])
    assert np.isnan(fit.coefficients).all()


def test_adjusting_removes_an_effect_that_is_only_burden():
    random = np.random.default_rng(0)
    subtype = random.integers(1, 4, 600)
    burden = np.round(random.lognormal(2 + subtype, 0.7))
    time = random.exponential(1 / np.sqrt(1 + burden))
    follow_up = pd.DataFrame({"subtype": subtype, "burden": burden, "time": time, "event": True})
    (alone, given_burden), _ = cox_models(follow_up, [])
    assert alone["p"] < 1e-10
    assert given_burden["p"] > 0.05


def test_log_rank_agrees_with_scipy_where_the_p_value_is_tiny():
    follow_up = pd.concat([REMISSION] * 20, ignore_index=True)
    arms = [
        stats.CensoredData.right_censored(arm["time"], ~arm["event"])
        for _, arm in follow_up.groupby("subtype")
    ]
    assert_allclose(log_rank(follow_up)["p"], stats.logrank(*arms).pvalue, rtol=1e-9)


@given(
    st.lists(
        st.tuples(st.integers(1, 3), st.integers(0, 4), st.integers(0, 4), st.booleans()),
        min_size=1,
        max_size=9,
    )
)
def test_tiny_cohorts_give_valid_numbers_or_none(rows):
    follow_up = pd.DataFrame([(1, 0, 2, True), *rows], columns=REMISSION.columns)
    follow_up = follow_up.astype({"time": float})
    assert kaplan_meier(follow_up)["survival"].between(0, 1).all()
    if (test := log_rank(follow_up))["df"]:
        assert 0 < test["p"] <= 1
        tests, ratios = cox_models(follow_up, [])
        assert 0 < tests[0]["p"] <= 1
        assert np.isfinite(ratios.dropna()["upper"]).all()


@given(st.integers(0, 10**6))
def test_curves_and_log_rank_with_delayed_entry_agree_with_statsmodels(seed):
    table = registry(seed)
    time, event, entry = (table[name].to_numpy(float) for name in ("time", "event", "entry"))
    curve, expected = life_table.kaplan_meier(table), SurvfuncRight(time, event, entry=entry)
    assert_allclose(curve["survival"], expected.surv_prob, atol=1e-12)
    assert list(curve["at_risk"]) == list(expected.n_risk)
    # statsmodels cannot take both at once.
    for other, design in {
        "stratum": {"entry": entry},
        "entry": {"strata": table["stratum"]},
    }.items():
        statistic = survdiff(time, event, table["subtype"], **design)[0]
        assert log_rank(table.drop(columns=other))["statistic"] == pytest.approx(statistic)


def test_a_patient_is_not_at_risk_at_its_entry_unless_that_is_no_delay():
    table = pd.DataFrame({"entry": [0, 0, 2, 1], "time": [0, 2, 3, 3], "event": True})
    assert list(life_table.kaplan_meier(table)["at_risk"]) == [2, 2, 2]


def test_delayed_entry_recovers_the_median_that_truncation_hides():
    random = np.random.default_rng(0)
    time, entry = random.exponential(10 / np.log(2), 40_000), random.exponential(8, 40_000)
    seen = pd.DataFrame({"time": time, "entry": entry, "event": True}).query("time > entry")
    naive, right = (life_table.kaplan_meier(t) for t in (seen.drop(columns="entry"), seen))
    assert median_time(right["time"], right["survival"]) == pytest.approx(10, rel=0.05)
    assert median_time(naive["time"], naive["survival"]) > 15


@given(st.integers(0, 10**6))
def test_models_with_entry_strata_and_interaction_agree_with_statsmodels(seed):
    table = registry(seed)
    tests, ratios = cox_models(table, [table["age"], table["arm"]], "arm")
    members, new = [table["subtype"] == s for s in (1, 2, 3)], table["arm"] == "new"
    without = statsmodels_cox(table, table["age"], new)
    shared = statsmodels_cox(table, *members[1:], table["age"], new)
    own = statsmodels_cox(table, *members[1:], table["age"], *(new & m for m in members))
    assert tests[1]["statistic"] == pytest.approx(2 * (shared.llf - without.llf), abs=1e-6)
    assert tests[2]["statistic"] == pytest.approx(2 * (own.llf - shared.llf), abs=1e-6)
    assert (tests[2]["model"], tests[2]["df"]) == ("subtype × arm", 2)
    limits = np.exp(np.vstack([shared.conf_int(), own.conf_int()[3:]]))
    assert_allclose(ratios[["lower", "upper"]][2:], limits, rtol=1e-5)


@given(st.integers(0, 10**6))
def test_concordance_and_its_influences_are_those_of_all_pairs(seed):
    table = registry(seed, 60).assign(entry=lambda t: np.ceil(t["entry"]))
    time, event, entry, stratum = (
        table[n].to_numpy() for n in ("time", "event", "entry", "stratum")
    )
    risk = table["age"].round(-1).to_numpy()
    outlives = (time > time[:, None]) | ((time == time[:, None]) & ~event)
    is_pair = event[:, None] & outlives & (entry < time[:, None]) & (stratum == stratum[:, None])

    def index(weight):
        pairs = is_pair * np.outer(weight, weight)
        return np.sum(pairs * (1 + np.sign(risk[:, None] - risk)) / 2) / pairs.sum()

    found, influence = Pairs(RiskSets.of(table)).concordance(risk)
    assert found == pytest.approx(index(np.ones(60)))
    assert_allclose(
        influence, [(index(1 + 1e-6 * row) - found) / 1e-6 for row in np.eye(60)], atol=1e-7
    )


def test_gain_in_concordance_is_that_of_rs_survival_package():
    """concordance(coxph(y ~ wbc), coxph(y ~ wbc + arm)), and the contrast of its variances."""
    test = cox_models(REMISSION, [LOG_WHITE_CELLS])[0][-1]
    found = [
        test[name] for name in ("concordance_without", "concordance", "gain_lower", "gain_upper")
    ]
    assert found == printed([0.80856, 0.85203, -0.00539, 0.09234], 5)


def test_each_driver_has_the_model_of_its_assayed_patients():
    table, random = registry(0, 300), np.random.default_rng(1)
    genes = pd.DataFrame(random.random((300, 3)) < [0.3, 0.2, 0.005], columns=["A", "B", "rare"])
    genes = genes.assign(spared=~table["event"] & genes["A"]).astype(float)
    genes.loc[:99, "B"] = np.nan
    found = driver_models(table, [table["age"]], (genes[name] for name in genes))
    found = found.set_index(["model", "gene"]).loc["gene + age"]
    expected = statsmodels_cox(table[100:], table["age"][100:], genes["B"][100:])
    assert list(found.loc["B", ["patients", "hazard_ratio", "p"]]) == pytest.approx(
        [200, np.exp(expected.params[1]), expected.pvalues[1]]
    )
    assert list(found.index[:1]) == ["spared"]
    assert set(found.index) == {"A", "B", "spared"}
    assert_allclose(found["q"], stats.false_discovery_control(found["p"]))


def test_a_driver_without_events_has_the_exact_p():
    table = pd.DataFrame({"time": np.minimum(np.arange(1.0, 31), 11), "event": np.arange(30) < 10})
    (p,) = driver_models(table, [], [pd.Series(np.arange(30) >= 24, dtype=float, name="G")])["p"]
    assert p == pytest.approx(2 * stats.hypergeom.pmf(0, 30, 6, 10), rel=1e-6)
