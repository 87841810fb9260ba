import pytest

from ontology.terms import TERMS
from ontology.vocabulary import ONTOLOGY, shorten
from resources.config.errors import InputError
from resources.graph.syntax import check_query, columns_of, unknown_terms

MISTAKES = {
    "SELEKT * {}": "line 1, column 1: the parser cannot read 'SELEKT * {}'; did you mean SELECT?",
    "ASK {\n ?s ?p ?o\n ?a ?b ?c . ?d ?e ?f }": "line 3, column 2: the parser cannot read '?a ?b ?c . ?d ?e ?f }'",
    "ASK { ?s ?p 'é' FILTR(?o) }": "column 17: the parser cannot read 'FILTR(?o) }'; did you mean FILTER?",
    "SELECT * {} ORDER ?s": "column 19: the parser cannot read '?s'; it expected 'BY'",
    "ASK { ?s cor:summary ?o }": "column 10: the prefix cor: is not declared; did you mean corr:summary?",
    "ASK { ?s ?p '}' # }": "column 5: this { is never closed",
    "ASK { FILTER (1 }": "column 14: this ( is not closed before the next }",
    "ASK {} }": "column 8: this } closes nothing",
    "ASK { ?s ?p 'text }": "column 13: this ' is never closed",
    "ASK { FILTER (1 == 1) }": "column 17: SPARQL compares with =, not ==",
    "SELECT ?a, ?b {}": "column 10: SPARQL has no commas between variables",
    "SELECT COUNT(*) {}": "column 8: an expression needs brackets and a name, like (COUNT(*) AS ?n)",
    "SELECT ?s ?p { ?s ?p ?o } GROUP BY ?s": "select only what is grouped by",
    "SELECT ?s ?s {}": ": Duplicated variable name in SELECT",
    "BASE <a:> drop all": "11: DROP would change the graph; it must be a SPARQL SELECT, ASK, CONSTRUCT or DESCRIBE",
    "ASK { service <urn:x> {} }": "column 7: SERVICE is not allowed, as a query reads only this tenant's graph",
    "SELECT ?s": "it is incomplete or breaks a rule of SPARQL",
    "# nothing": ": it is empty",
}


@pytest.mark.parametrize(("query", "why"), MISTAKES.items())
def test_each_mistake_has_its_own_reason(query, why):
    with pytest.raises(InputError) as refusal:
        check_query(query)
    assert str(refusal.value).endswith(why)


@pytest.mark.parametrize(
    ("query", "offered"),
    [
        ("ASK { ?s ops:summary ?o }", "ops:summary is not in the ontology; did you mean corr:summary?"),
        ("ASK { ?s a alert:firing. }", "alert:firing is not in the ontology; did you mean alert:Firing?"),
        (
            "ASK { ?s <urn:ontoscope:corr#sevrity> ?o }",
            "corr:sevrity is not in the ontology; did you mean corr:severity?",
        ),
        ("PREFIX my: <urn:ontoscope:ops#> ASK { ?s my:zzz ?o }", "ops:zzz is not in the ontology"),
    ],
)
def test_a_term_that_the_ontology_lacks_gets_the_nearest(query, offered):
    assert list(unknown_terms(query).values()) == [offered]


def test_texts_comments_and_other_vocabularies_are_not_judged():
    assert (
        unknown_terms("PREFIX log: <urn:mine#> ASK { ?s log:x 'ops:no' ; prov:used [] ; ops:name ?n } # ops:no") == {}
    )


def test_every_term_of_the_ontology_is_listed():
    listed = {f"{prefix}:{name}" for prefix, names in TERMS.items() for name in names}
    assert listed == {shorten(each.subject.value) for each in ONTOLOGY}


def test_columns_come_in_the_order_written():
    assert columns_of("select distinct * { ?s ?p ?o }", ["o", "p", "s"]) == ["s", "p", "o"]
    assert columns_of("SELECT (STR(?s) AS ?text) ?s { SELECT * { ?s ?p ?o } }", ["text", "s"]) == ["text", "s"]
