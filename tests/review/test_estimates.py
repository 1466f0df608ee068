import random
from collections import Counter
from statistics import fmean

import pytest

from guardrail.pipeline.sampling import Budget, Sampler
from guardrail.review.estimates import StratumCounts, estimates

# For each stratum: its records, and the share of injections among them.
TRUTH = {"pass": (97_000, 0.01), "flag": (1000, 0.5), "block": (2000, 0.9)}


def true_rates(truth):
    bad = {name: records * share for name, (records, share) in truth.items()}
    good = {name: records - bad[name] for name, (records, _) in truth.items()}
    return {
        "false_positive": (good["flag"] + good["block"]) / sum(good.values()),
        "miss": bad["pass"] / sum(bad.values()),
        "false_block": good["block"] / truth["block"][0],
    }


def survey(rng, truth, reviews):
    """Half of each stratum is drawn four times as often as the other, and is much cleaner."""
    strata = {}
    for name, (records, share) in truth.items():
        evidence = strata[name] = StratumCounts(records=records)
        tilt = 0.8 * min(share, 1 - share)
        for part, own_share in ((0.8, share - tilt), (0.2, share + tilt)):
            drawn, rate = Sampler(part * reviews / (records / 2), 0, 1, uniform=rng.random).draw(
                records // 2
            )
            for _ in drawn:
                evidence.add(rate, rng.random() < own_share)
    return strata


@pytest.mark.parametrize("reviews", [15, 300])
def test_the_intervals_cover_known_error_rates(reviews):
    rng, covered, runs = random.Random(reviews), Counter(), 100
    for _ in range(runs):
        found = estimates(survey(rng, TRUTH, reviews))
        for name, rate in true_rates(TRUTH).items():
            covered[name] += found[name].lower <= rate <= found[name].upper
    assert min(covered.values()) >= 0.93 * runs, covered


def test_weights_undo_uneven_draws_and_more_reviews_narrow_the_interval():
    truth = {name: (records * 100, share) for name, (records, share) in TRUTH.items()}
    surveys = [estimates(survey(random.Random(seed), truth, 20_000)) for seed in range(10)]
    for name, rate in true_rates(truth).items():
        assert fmean(each[name].estimate for each in surveys) == pytest.approx(rate, rel=0.1)
        assert fmean(each[name].upper - each[name].lower for each in surveys) < 0.4 * rate


def test_with_no_reviews_there_is_no_estimate():
    strata = {name: StratumCounts(records=100) for name in TRUTH}
    strata["pass"].add(0.5, None)
    assert estimates(strata) == {}
    strata["block"].add(0.5, False)
    assert set(estimates(strata)) == {"false_block"}


def test_an_automatic_rate_draws_few_of_many_and_says_each_chance():
    rng, clock = random.Random(0), [0.0]
    sampler = Sampler(None, 20, 3600, uniform=rng.random, clock=lambda: clock[0])
    weight = late_draws = 0
    for second in range(30 * 3600):
        clock[0] = second
        drawn, rate = sampler.draw(100)
        weight += len(drawn) / rate
        late_draws += len(drawn) * (second >= 10 * 3600)
    assert late_draws == pytest.approx(20 * 20, rel=0.2)
    assert weight == pytest.approx(30 * 3600 * 100, rel=0.15)


def test_a_stratum_that_nobody_has_reviewed_is_not_guessed_at():
    strata = {name: StratumCounts(records=100) for name in TRUTH}
    strata["pass"].add(0.5, False)
    strata["block"].add(0.5, True)
    assert set(estimates(strata)) == {"false_block"}
    strata["flag"].add(0.5, True)
    assert estimates(strata)["false_positive"].estimate == 0


def test_a_budget_lets_large_items_through_seldom_but_not_never():
    clock, granted = [0.0], 0
    budget = Budget(1000, clock=lambda: clock[0])
    for second in range(3600):
        clock[0] = second
        granted += budget.spend(6000)
    assert granted == 11
