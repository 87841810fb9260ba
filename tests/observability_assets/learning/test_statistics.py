import pytest

from observability_assets.learning.statistics import compare, place_of, share


def test_a_tie_never_counts_in_our_favour():
    assert place_of(["b"], {"a": 1, "b": 1, "c": 1, "d": 0}) == 3
    assert place_of(["x"], {"a": 1}) is None


def test_the_interval_is_wilsons():
    estimate = share([True] * 8 + [False] * 2)
    assert (estimate.low, estimate.high) == pytest.approx((0.4902, 0.9433), abs=1e-4)


def test_mcnemar_is_exact_and_holm_corrected():
    ours = [True] * 10 + [False] * 8
    others = {"worse": [False] * 18, "close": [True] * 4 + [False] * 14, "better": [True] * 18, "same": ours}
    found = {each.against: (each.p, each.p_holm, each.verdict) for each in compare(ours, others)}
    assert found == {
        "worse": (pytest.approx(2 / 2**10), pytest.approx(4 * 2 / 2**10), "supported"),
        "better": (pytest.approx(2 / 2**8), pytest.approx(3 * 2 / 2**8), "not supported"),
        "close": (pytest.approx(2 / 2**6), pytest.approx(2 * 2 / 2**6), "inconclusive"),
        "same": (1, 1, "inconclusive"),
    }
