"""Which slices are believed, among Poisson counts whose first column is the window."""

import itertools

import numpy as np
import pytest

from observability_assets.slices.metrics.belief import believed_slices
from observability_assets.slices.metrics.table import MetricTable
from tests.labelled_metrics import KINDS, attributes_of, simulate

GRID = [{"zone": z, "route": r, "version": v} for z, r, v in itertools.product("abcde", "pqrs", "12")]


def having(**where):
    return np.array([where.items() <= labels.items() for labels in GRID])


def usual(rate=20.0, intervals=12):
    return np.full((len(GRID), 1 + intervals), float(rate))


def named(means, labels=GRID, exposures=None, seed=0):
    amounts = np.random.default_rng(seed).poisson(means).astype(float)
    is_ratio, minutes = exposures is not None, np.ones(amounts.shape[1])
    exposures = exposures if is_ratio else np.ones_like(amounts)
    table = MetricTable(attributes_of(labels), amounts, exposures, minutes, is_ratio, True, True)
    return [dict(table.attributes.pairs[column] for column in each) for each in believed_slices(table).slices]


@pytest.mark.parametrize("situation", ["quiet", "all alike"])
@pytest.mark.parametrize("kind", KINDS)
def test_nothing_is_named_without_a_fault_in_a_slice(kind, situation):
    assert believed_slices(simulate(kind, situation, seed=0).table).slices == []


def test_several_slices_are_named_largest_first():
    means = usual()
    means[having(zone="a", route="p"), 0] *= 30
    means[having(zone="d"), 0] *= 5
    assert named(means) == [{"zone": "a", "route": "p"}, {"zone": "d"}]


def test_two_children_are_not_mistaken_for_their_parent():
    means = usual()
    means[having(version="2", zone="a"), 0] *= 10
    means[having(version="2", zone="b"), 0] *= 8
    assert named(means) == [{"version": "2", "zone": "a"}, {"version": "2", "zone": "b"}]


def test_a_slice_that_is_hit_unevenly_is_named_whole():
    means = usual()
    means[having(zone="a"), 0] *= 4
    means[having(zone="a", route="p"), 0] *= 3
    assert named(means) == [{"zone": "a"}]


def test_a_slice_stands_out_from_a_rise_in_everything():
    means = usual()
    means[:, 0] *= 2
    means[having(route="q"), 0] *= 6
    assert named(means) == [{"route": "q"}]


def test_a_slice_that_often_spikes_like_this_is_not_named():
    means = usual()
    means[np.ix_(having(zone="a"), [0, 2, 5, 8])] *= [6, 7, 5, 6]
    assert named(means) == []


def test_load_that_only_moved_has_not_changed_the_sum():
    means = usual(200)
    means[having(version="1"), 0] *= 1.8
    means[having(version="2"), 0] *= 0.2
    assert named(means) == []


def test_a_new_value_is_judged_by_the_others():
    exposures = usual(1000)
    exposures[having(version="2"), 1:] = 0
    means = exposures * 0.01
    assert named(means, exposures=exposures) == []
    means[having(version="2"), 0] *= 8
    assert named(means, exposures=exposures) == [{"version": "2"}]


def test_among_many_keys_none_is_named_by_chance():
    random = np.random.default_rng(0)
    labels = [{f"k{key}": str(random.integers(10)) for key in range(30)} for _ in range(300)]
    means = np.full((300, 5), 2.0)
    assert named(means, labels) == []
    means[[each["k7"] == "3" for each in labels], 0] *= 5
    assert named(means, labels) == [{"k7": "3"}]
