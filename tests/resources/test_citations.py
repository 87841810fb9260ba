import pytest

from resources.llm.citations import Vocabulary

TOKENS = ["e", "1", "2", "3", "12", "13", "e1", "e3", '"', '"]}', '2"', '1"', "x", ""]
START = '{"component":"db","evidence":['


@pytest.mark.parametrize(
    ("written", "allowed"),
    [
        ('{"component":"e', []),
        (START, []),
        (START + '"', ["e", "e1"]),
        # Neither e3 nor e13 was shown.
        (START + '"e', ["1", "2", "12", '2"']),
        # Nor was e1, although it begins one that was.
        (START + '"e1', ["2", '2"']),
        (START + '"e12', ['"', '"]}']),
        (START + '"e12",', []),
        (START + '"e12","e2', ['"', '"]}']),
    ],
)
def test_only_tokens_that_lead_to_a_shown_id_are_spared_the_penalty(written, allowed):
    assert [TOKENS[each] for each in Vocabulary(TOKENS).continuing(written, "evidence", ["e2", "e12"])] == allowed
