import pytest

from observability_assets.learning.trial import trial
from observability_assets.learning.versions import VERSIONS_KEPT, Learnt

WON = trial("accuracy", [0] * 5, [1] * 5)


@pytest.mark.parametrize(
    ("gains", "objection"),
    [
        # Three wins come by luck one time in eight, and two one time in four.
        ([1, 1, 1, 0, 0], ""),
        ([1, 1, 0, 0, 0], "luck"),
        ([1, 1, 1, 1, -1, -1], "luck"),
        ([1, -1, 0, 0, 0], "no better"),
        ([1, 1, 1, 1], "takes 5 new cases"),
    ],
)
def test_a_candidate_needs_a_gain_that_is_unlikely_to_be_luck(gains, objection):
    found = trial("accuracy", [0] * len(gains), gains).objection
    assert objection in found and bool(found) == bool(objection)


def test_cases_that_were_there_before_an_undo_cannot_promote_another_version():
    learnt = Learnt().after(WON, ["first"], ()).after(trial("accuracy", [1] * 5, [1] * 5), ["first", "second"], ())
    undone = {learnt.versions[0].id}
    assert [learnt.unseen("second"), learnt.unseen("second", undone), learnt.unseen("third", undone)] == [
        True,
        False,
        True,
    ]


def test_old_versions_are_forgotten_but_never_the_one_to_go_back_to():
    learnt = Learnt().after(WON, ["first"], ())
    (first,), undone = learnt.versions, set()
    for number in range(2 * VERSIONS_KEPT):
        learnt = learnt.after(WON, [str(number)], undone)
        undone.add(learnt.versions[-1].id)
    assert (len(learnt.versions), learnt.in_use(undone)) == (VERSIONS_KEPT, first)
