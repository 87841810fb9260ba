from tests.compatibility.comparing import lost


def test_more_fields_and_items_are_no_loss():
    assert lost({"hits": [{"id": 1}]}, {"hits": [{"id": 2}, {"id": 1, "title": "new"}], "page": 1}) == []


def test_a_missing_field_or_item_and_a_changed_value_are_losses():
    assert lost({"a": 1, "names": ["x"], "hits": [{"id": 1}]}, {"names": ["y"], "hits": [{"id": 2}]}) == [
        "/a is gone",
        "/names no longer has 'x'",
        "/hits/id was 1, and is 2",
    ]


def test_a_field_that_may_change_must_still_be_there():
    assert lost({"run": 1, "rerun": 1}, {"run": 2, "rerun": 2}, "run") == ["/rerun was 1, and is 2"]
    assert lost({"run": 1}, {}, "run") == ["/run is gone"]
