"""The audit's bound, against enumeration and published sizes, and the forecast that sizes it."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import hypergeom

from winnow.quality import audit, forecast


def breaches(draw, wrong, line):
    found = outside = 0
    for place in wrong:
        found, outside = found + (place in draw), outside + (place not in draw)
        if found < len(line) and outside > line[found]:
            return True
    return False


@pytest.mark.parametrize("line", [[3], [2, 4], [3, 3, 6], [1, 4, 5, 9]])
def test_the_chance_of_a_breach_is_that_of_all_draws_counted(line):
    draws = [set(draw) for draw in combinations(range(14), 5)]
    counted = np.mean([breaches(draw, range(14), line) for draw in draws])
    assert audit.chance_of_breach(14, 5, line) == pytest.approx(counted)


def test_no_placing_of_wrong_answers_and_no_taking_of_tasks_passes_the_risk():
    population, size, error, risk = 16, 6, 0.5, 0.2
    line, rng = audit.ceilings(population, size, error, risk), np.random.default_rng(0)
    draws, rates = [np.isin(range(population), draw) for draw in combinations(range(population), size)], []
    for share, taken in [(0.4, 0), (0.5, 0), (0.6, 0), (0.35, 0.3), (0.45, 0.3)]:
        wrong = rng.permutation(population) < share * population
        left, over = wrong | (rng.random(population) >= taken), 0
        for drawn in draws:
            offer = audit.largest_offer(drawn & wrong, ~drawn & left, line, error)
            over += (wrong & ~drawn)[: offer.reach].sum() > error * offer.tasks
        rates.append(over / len(draws))
    assert len(line) > 1 and 0 < max(rates) <= risk


def test_a_huge_pool_needs_the_binomial_audit():
    assert not audit.ceilings(10**6, 58, 0.05, 0.05)
    assert len(audit.ceilings(10**6, 59, 0.05, 0.05)) == 1


def test_choosing_the_threshold_afterwards_costs_about_one_failure():
    line = audit.ceilings(8000, 500, 0.05, 0.04)
    at_one_threshold = max(k for k in range(30) if hypergeom.cdf(k, 8000, 500, 401) <= 0.04)
    assert at_one_threshold - 1 <= len(line) - 1 <= at_one_threshold
    assert 0.035 < audit.chance_of_breach(8000, 500, line) <= 0.04


def test_an_offer_ends_where_the_bound_does():
    wrong, free = np.isin(range(100), [49, 79]), ~np.isin(range(100), [9, 49, 79])
    assert audit.largest_offer(wrong, free, [4, 7], 0.1) == audit.Offer(79, 77, 7)
    assert audit.largest_offer(wrong, free, [4, 8], 0.1) == audit.Offer(49, 48, 4)
    assert audit.largest_offer(wrong, free & (np.arange(100) > 9), [4, 8], 0.1).tasks == 0


def calibrated(hardness, count=4000, seed=0):
    rng = np.random.default_rng(seed)
    confidences = 1 - 0.7 * rng.beta(hardness, 3, count)
    return confidences, rng.random(count) > confidences


def outlook_for(hardness, more_often_wrong=0):
    (confidences, _), (seen, wrong) = calibrated(hardness), calibrated(hardness, 400, seed=1)
    wrong[:more_often_wrong] = True
    return forecast.outlook(confidences, 4000, list(zip(seen, wrong, strict=True)), 300, 0.05, audit.RISK)


def test_the_forecast_holds_for_a_calibrated_model():
    plan, (confidences, wrong) = outlook_for(0.5).plan, calibrated(0.5)
    wrong, line, rng = wrong[np.argsort(-confidences)][: plan.population], plan.ceilings(0.05), np.random.default_rng(0)
    draws = (rng.permutation(plan.population) < plan.size for _ in range(100))
    assert np.mean([audit.largest_offer(d & wrong, ~d, line, 0.05).tasks for d in draws]) == pytest.approx(
        plan.expected, rel=0.25
    )


def test_an_offer_outlives_fifty_more_labels_after_the_worst_audit_that_passes():
    plan = outlook_for(0.03).plan
    assert plan.ceilings(0.05)[-1] <= 0.05 * (plan.population - plan.size - 50)


def test_the_advice_waits_while_much_would_be_left_and_believes_outcomes_over_confidence():
    easy, hard, deluded = outlook_for(0.03), outlook_for(0.8), outlook_for(0.03, more_often_wrong=100)
    assert easy.is_due and easy.plan.expected > 3500
    assert not hard.is_due and hard.expected_then > hard.plan.expected and hard.plan.risk < easy.plan.risk
    assert not deluded.is_due and deluded.plan.expected < easy.plan.expected / 2
    assert not forecast.outlook(np.ones(40), 40, [], 100, 0.05, audit.RISK).plan.ceilings(0.05)
