import numpy as np
import pandas as pd
import pytest
from scipy import stats

from setcat_bayes import InputError
from setcat_bayes.scoring import score
from setcat_bayes.simulation import generate_bank
from tests.scoring.people import answer, as_responses, uncertain, with_values

BANK = generate_bank(6)


def survey(n=400, seed=0, bank=BANK, gap=1.0):
    """Two countries that differ in mean and spread, with unequal weights and 8 zones."""
    rng = np.random.default_rng(seed)
    high = np.arange(n) % 2
    noise = rng.multivariate_normal(bank.values.mean, bank.values.covariance, n)
    theta = gap * high[:, None] + noise * np.where(high, 0.7, 1.0)[:, None]
    people = pd.DataFrame({"country": np.where(high, "B", "A"), "w": rng.uniform(1, 3, n)})
    people["zone"], people["half"] = rng.integers(8, size=n), rng.integers(2, size=n)
    return answer(bank, theta, seed + 1), people, theta


def scored(patterns, people, bank=BANK, **options):
    return score(bank, as_responses(bank, patterns, covariates=people), **options)


def values(scores):
    return scores.plausible_values.drop(columns="person").to_numpy()


def test_group_means_are_not_shrunk():
    patterns, people, theta = survey(4000)
    scores = scored(patterns, people, group="country", plausible_values=10)
    groups = scores.groups.set_index("country")
    true = pd.Series(theta[:, 0]).groupby(people["country"])
    np.testing.assert_allclose(groups["mean"][:2], true.mean(), atol=0.07)
    np.testing.assert_allclose(groups["sd"][:2], true.std(), atol=0.09)
    assert groups["n"].to_dict() == {"A": 2000, "B": 2000, "(all)": 4000}
    assert np.ptp(scores.persons["theta"].groupby(people["country"]).mean()) < 0.65


def test_plausible_values_know_every_covariate_unless_told_otherwise():
    patterns, people, theta = survey(3000)
    people["code"] = np.array([36, 158, 752])[np.arange(3000) % 3]
    people["books"] = theta[:, 0] + np.random.default_rng(5).normal(size=3000)

    def slope(ability):
        return np.polyfit(people["books"], ability, 1)[0]

    scores = scored(patterns, people, plausible_values=5)
    assert slope(values(scores).mean(axis=1)) == pytest.approx(slope(theta[:, 0]), abs=0.04)
    assert values(scores).mean() == pytest.approx(theta.mean(), abs=0.05)
    blind = scored(patterns, people, plausible_values=5, condition=[])
    assert slope(values(blind).mean(axis=1)) < 0.7 * slope(theta[:, 0])


def test_schools_that_are_named_count_as_levels_even_if_numbered():
    rng = np.random.default_rng(0)
    school = np.arange(1600) // 20
    theta = rng.normal(size=80)[school, None] + rng.normal(0, 0.5, (1600, 1))
    scores = scored(answer(BANK, theta), {"school": school}, condition="school", plausible_values=2)
    spreads = [pd.Series(x[:, 0]).groupby(school).mean().std() for x in (values(scores), theta)]
    assert spreads[0] == pytest.approx(spreads[1], abs=0.2)


def test_the_answers_and_scores_made_from_them_are_not_counted_twice():
    patterns, people, _ = survey(300)
    plain = scored(patterns, people, plausible_values=2)
    copies = {"i1": patterns[:, 0], "total": patterns.sum(axis=1), "PV1MATH": values(plain)[:, 0]}
    scores = scored(patterns, people.assign(**copies), plausible_values=2)
    np.testing.assert_array_equal(values(scores), values(plain))
    assert "not conditioned on 'i1', 'total', 'PV1MATH'" in " ".join(scores.notes)


def test_weights_that_go_with_ability_give_the_populations_mean():
    patterns, people, theta = survey(4000, gap=1.5)
    people["w"] = np.where(people["country"] == "B", 9.0, 1.0)
    mean = scored(patterns, people[["w"]], weight="w", plausible_values=10).groups["mean"][0]
    assert mean == pytest.approx(np.average(theta[:, 0], weights=people["w"]), abs=0.1)


def rubin(drawn, weight, replicates, factor, statistic):
    full = np.array([statistic(column, weight) for column in drawn.T])
    again = np.array([[statistic(column, w) for column in drawn.T] for w in replicates])
    sampling = factor * ((again - full) ** 2).sum(axis=0).mean()
    return full.mean(), np.sqrt(sampling + (1 + 1 / len(full)) * full.var(ddof=1))


def weighted_mean(x, w):
    return np.average(x, weights=w)


def weighted_sd(x, w):
    return np.sqrt(np.cov(x, aweights=w, ddof=0))


@pytest.mark.parametrize(
    ("stem", "options", "factor"),
    [
        ("W_FSTURWT", {}, 1 / 20),
        ("r", {"fay": 0.3}, 1 / (80 * 0.49)),
        ("r", {"replication": "brr"}, 1 / 80),
        ("r", {"replication": "jk1"}, 79 / 80),
    ],
)
def test_replicate_weights_give_the_published_formulas(stem, options, factor):
    patterns, people, _ = survey(200)
    replicates = np.random.default_rng(0).choice([0.5, 1.5], (80, 200)) * people["w"].to_numpy()
    people = people.join(pd.DataFrame(replicates.T, columns=range(1, 81)).add_prefix(stem))
    design = {"weight": "w", "replicate_weights": f"{stem}*"} | options
    scores = scored(patterns, people, group="country", plausible_values=2, **design)
    row, own = scores.groups.iloc[1], (people["country"] == "B").to_numpy()
    parts = values(scores)[own], people["w"][own], replicates[:, own], factor
    np.testing.assert_allclose([row["mean"], row["mean_se"]], rubin(*parts, weighted_mean))
    np.testing.assert_allclose([row["sd"], row["sd_se"]], rubin(*parts, weighted_sd), rtol=0.01)


@pytest.mark.parametrize("replication", [None, "jk2"])
def test_jackknife_zones_give_the_published_formulas(replication):
    patterns, people, _ = survey(200)
    design = {"weight": "w", "zones": ["zone", "half"], "replication": replication}
    scores = scored(patterns, people, plausible_values=3, **design)
    replicates = [
        people["w"] * np.where(people["zone"] == zone, 2 * (people["half"] == half), 1)
        for zone in range(8)
        for half in ([1] if replication else [0, 1])
    ]
    expected = rubin(values(scores), people["w"], replicates, 8 / len(replicates), weighted_mean)
    np.testing.assert_allclose(scores.groups.loc[0, ["mean", "mean_se"]].tolist(), expected)


def test_errors_without_replicates_are_those_of_deleting_one_person():
    patterns, people, _ = survey(300)
    scores = scored(patterns, people, weight="w", plausible_values=2)
    parts = values(scores), people["w"], (1 - np.eye(300)) * people["w"].to_numpy(), 299 / 300
    expected = [rubin(*parts, statistic)[1] for statistic in (weighted_mean, weighted_sd)]
    np.testing.assert_allclose(scores.groups.loc[0, ["mean_se", "sd_se"]].tolist(), expected, 0.02)


def test_a_small_group_that_is_measured_well_gets_students_interval():
    bank = generate_bank(600)
    theta = np.tile([-1.5, -0.5, 0.5, 1.5], 10)[:, None]
    scores = scored(answer(bank, theta), {"school": np.arange(40) // 4}, bank, group="school")
    schools = scores.groups[:10]
    multiple = (schools["upper"] - schools["mean"]) / schools["mean_se"]
    np.testing.assert_allclose(multiple, stats.t.ppf(0.975, 3), rtol=0.03)


def test_few_jackknife_zones_widen_the_interval():
    bank = generate_bank(300)
    patterns, people, _ = survey(200, bank=bank)
    design = {"weight": "w", "zones": ["zone", "half"], "plausible_values": 3}
    everyone = scored(patterns, people, bank, **design).groups.iloc[0]
    multiple = (everyone["upper"] - everyone["mean"]) / everyone["mean_se"]
    assert multiple == pytest.approx(stats.t.ppf(0.975, 8), rel=0.03)


def test_uncertainty_in_the_banks_scale_enters_the_errors():
    patterns, people, _ = survey(2000)
    loose = uncertain(BANK, error=0.01, shift=0.3)
    assert (
        scored(patterns, people, group="country", plausible_values=10)
        .groups["measurement_se"]
        .max()
        < 0.06
    )
    assert (
        scored(patterns, people, loose, group="country", plausible_values=10)
        .groups["measurement_se"]
        .min()
        > 0.15
    )


def test_what_cannot_be_estimated_is_blank():
    bank = generate_bank(8, dimensions=2)
    patterns, people, _ = survey(60, bank=bank)
    patterns[people["country"] == "B", 4:] = -1
    people.loc[0, "country"] = None
    scores = scored(patterns, people, bank, group="country", plausible_values=2)
    groups = scores.groups.set_index(["country", "dimension"])
    assert groups.index[groups["mean"].isna()].tolist() == [("B", "dim2")]
    assert groups.loc["(blank)", "mean_se"].isna().all()
    assert "An error is blank" in scores.notes[-1]


def test_conditioned_draws_do_not_depend_on_workers():
    patterns, people, _ = survey(700)
    one, three = (scored(patterns, people, plausible_values=2, workers=n) for n in (1, 3))
    np.testing.assert_array_equal(values(one), values(three))


def test_a_few_people_keep_the_banks_population():
    patterns, people, _ = survey(5)
    scores = scored(patterns, people, plausible_values=2)
    assert "the bank's population" in scores.notes[-1] and "groups" not in scores.tables


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "land"}, "no column 'land'"),
        ({"group": "country", "population": "bank"}, "would shrink"),
        ({"group": "country", "plausible_values": 1}, "at least 2 plausible"),
        ({"weight": "country"}, "'p000000' has country 'A', which is not a number"),
        ({"weight": "negative"}, "'p000000' has a blank, negative"),
        ({"weight": "w", "replicate_weights": ["zone", "half"]}, "--replication"),
        ({"replicate_weights": "zone"}, "full sample's weight"),
        ({"zones": ["half", "zone"]}, "0 or 1 in zone"),
        ({"groups": "country"}, "Did you mean 'group'"),
    ],
)
def test_a_design_that_cannot_work_is_refused(options, message):
    patterns, people, _ = survey(40)
    with pytest.raises(InputError, match=message):
        scored(patterns, people.assign(negative=-1), **options)


@pytest.mark.slow
@pytest.mark.parametrize("dimensions", [1, 3])
def test_group_means_are_unbiased_and_their_intervals_cover(dimensions):
    """Each replication has its own true bank: one of the draws. With ``-s`` it prints."""
    bank = uncertain(
        generate_bank(8 * dimensions, model=["2pl", "3pl"], dimensions=dimensions), 200, 0.1
    )
    errors, shrunk = [], []
    for replication in range(200):
        truth = with_values(bank, **bank.draw(replication).present())
        patterns, people, _ = survey(600, 2 * replication, truth)
        design = {"group": "country", "weight": "w", "seed": replication}
        design["plausible_values"] = 10
        scores = scored(patterns, people[["country", "w"]], bank, **design)
        rows = scores.groups[scores.groups["dimension"] == bank.dimensions[0]][:2]
        errors.append([rows["mean"] - [0, 1], rows["upper"] - rows["mean"], rows["sd"] - [1, 0.7]])
        shrunk.append(np.ptp(scores.persons.groupby(people["country"])[bank.dimensions[0]].mean()))
    error, margin, of_sd = np.array(errors).swapaxes(0, 1)
    gap, covered = 1 + np.diff(error.mean(axis=0))[0], (np.abs(error) < margin).mean()
    print(
        f"\n{dimensions} dimensions: gap {gap:.3f} (from scores {np.mean(shrunk):.3f}), "
        f"coverage {covered:.3f}, bias of SDs {of_sd.mean(axis=0).round(3)}"
    )
    assert gap == pytest.approx(1, abs=0.03)
    assert 0.91 < covered < 0.98
    assert np.abs(of_sd.mean(axis=0)).max() < 0.04
