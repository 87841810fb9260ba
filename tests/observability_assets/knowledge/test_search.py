from datetime import timedelta

import pytest

from observability_assets.knowledge.adapting import pairs
from resources.config.errors import InputError
from resources.lake.tenant import Tenant
from tests.building import refresh
from tests.knowledge import MODEL, found, indexed, page, reindexed, search
from tests.model import with_settings
from tests.services.stack import postgres
from tests.telemetry import at, prepare_for_ranking

QUEUE = "The queue is backing up because consumers are stuck."
OTHERS = {
    "certificates.md": "# Certificates\nRenew the TLS certificate before it expires.",
    "backups.md": "# Backups\nRestore last night's snapshot into an empty volume.",
}


@pytest.fixture(scope="module")
def postgres_url():
    with postgres() as url:
        yield url


@pytest.fixture(params=["duckdb", pytest.param("postgres", marks=pytest.mark.system)])
def stored(request, tenant, monkeypatch):
    """Makes the tenant, on each store in turn."""
    store = ""
    if request.param == "postgres":
        monkeypatch.setenv("MEMORY_URL", request.getfixturevalue("postgres_url"))
        store = 'postgres_env = "MEMORY_URL"\n'

    def make(files, model="", settings=""):
        made = with_settings(tenant, f'[memory]\nembedding_model = "{model}"\n{store}[tenants.shop]\n{settings}')
        indexed(made, OTHERS | files)
        return made

    return make


@pytest.mark.parametrize("model", ["", MODEL])
def test_each_store_can_be_tuned(stored, model):
    tenant = stored({"queue.md": QUEUE}, model)
    links = {"Kestrel has gone red": "queue.md", "Walrus wants a word": "backups.md"}
    pairs.add(tenant, [pairs.Pair(query=f"{text} {n}", link=link) for text, link in links.items() for n in range(5)])
    assert found(tenant, "Kestrel has gone red") == []
    refresh(tenant, "retrieval_adapter")
    assert found(tenant, "Kestrel has gone red")[0] == "queue.md"


def test_meaning_finds_what_shares_no_word_and_an_unrelated_question_finds_nothing(stored):
    tenant = stored({"a.md": "Our storage drive has almost no free capacity remaining."}, MODEL)
    hybrid = search(tenant, "hard disk nearly filled")
    assert (hybrid.method, hybrid.hits[0].source_id) == ("hybrid", "a.md")
    nothing = search(tenant, "a recipe for sourdough bread")
    assert (nothing.hits, nothing.notes) == ([], ["nothing relevant"])


def test_with_no_model_it_is_bm25_alone_and_says_so(stored):
    answer = search(stored({"queue.md": QUEUE}), "stuck consumer")
    assert [hit.source_id for hit in answer.hits] == ["queue.md"]
    assert (answer.method, answer.notes) == ("bm25", ["BM25 alone: no embedding model is set"])


def test_a_filter_keeps_general_documents_and_puts_the_named_one_first(stored):
    tenant = stored({"any.md": QUEUE, "mail.md": page(QUEUE, service="Mail"), "pay.md": page(QUEUE, service="pay")})
    answer = search(tenant, QUEUE, service=["mail"])
    assert ([hit.source_id for hit in answer.hits], answer.relaxed) == (["mail.md", "any.md"], [])


def test_relaxing_is_reported_and_never_reaches_another_environment(stored):
    files = {"live.md": page(QUEUE, severity="low"), "staging/queue.md": QUEUE, "t.md": page(QUEUE, env="QA")}
    tenant = stored(files)
    answer = search(tenant, QUEUE, severity=["critical"])
    assert ([hit.source_id for hit in answer.hits], answer.relaxed) == (["live.md"], ["severity"])
    assert set(found(tenant, QUEUE, environment="test")) == {"t.md", "live.md"}


def test_hits_that_fail_validation_are_replaced_from_further_down(stored):
    wrong = {f"wrong{n}.md": page(QUEUE, status="disproved") for n in range(60)}
    wrong |= {"old.md": page(QUEUE, expires=at(0)), "future.md": page(QUEUE, known_at=at(11))}
    tenant = stored(wrong | {"right.md": page(QUEUE + " Some more words here." * 3, known_at=at(10))})
    answer = search(tenant, QUEUE, as_of=at(10), top=1)
    assert ([hit.source_id for hit in answer.hits], answer.dropped) == (["right.md"], {"disproved": 60, "expired": 1})
    assert found(tenant, QUEUE, as_of=at(9)) == found(tenant, QUEUE, verified_only=True) == []


def test_the_likely_category_and_the_business_period_break_a_tie(stored):
    files = {
        "a.md": page(QUEUE, category="cpu"),
        "b.md": page(QUEUE, category="disk"),
        "c.md": page(QUEUE, period="sale"),
    }
    tenant = stored(files, settings=f"periods.sale = [{at(0).date()}, {at(0).date()}]")
    assert found(tenant, QUEUE, category=["disk"]) == ["b.md", "a.md", "c.md"]
    assert found(tenant, QUEUE, as_of=at(0))[0] == "c.md"


@pytest.mark.parametrize("asked", ["service down", "HTTP 503", "connection refused", "服务不可用", "红灯"])
def test_phrases_for_one_failure_meet_in_both_languages(stored, asked):
    files = {"en.md": "Clients get ECONNREFUSED.", "zh.md": "网关宕机以后先重启。"}
    assert set(found(stored(files, settings='glossary.process_down = ["红灯"]'), asked)) == set(files)


def test_a_pod_leads_to_its_service_and_knowledge_stops_at_its_radius(stored, tenant):
    chain = [("web", "cart"), ("cart", "db"), ("db", None)]
    prepare_for_ranking(tenant, catalogue=[{"name": name, "kind": "service", "calls": to} for name, to in chain])
    tenant = stored({"near-db.md": page(QUEUE, location="db", radius=1), "web.md": page(QUEUE, service="web")})
    assert found(tenant, QUEUE, service=["cart"]) == ["near-db.md"]
    answer = search(tenant, QUEUE, service=["web-7d9f8c6b5-x2x4k"])
    assert ([hit.source_id for hit in answer.hits], answer.dropped) == (["web.md"], {"out of reach": 1})


def test_accounts_of_one_incident_are_one_hit(stored):
    about = {"service": "mail", "alert": "Backlog", "start": at(0), "end": at(30)}
    files = {
        "postmortems/one.md": page(QUEUE, **about),
        "tickets/same.md": page(QUEUE + " Again.", **about | {"start": at(20)}),
        "tickets/later.md": page(QUEUE + " Once more.", **about | {"start": at(0) + timedelta(hours=9)}),
    }
    hits = search(stored(files), QUEUE).hits
    assert {frozenset([hit.source_id, *hit.also]) for hit in hits} == {
        frozenset(["postmortems/one.md", "tickets/same.md"]),
        frozenset(["tickets/later.md"]),
    }


def test_tenants_never_see_each_other_and_a_new_build_is_searched_at_once(stored):
    tenant = stored({"queue.md": QUEUE})
    other = Tenant("other", tenant.home, tenant.db)
    indexed(other, OTHERS)
    assert (found(tenant, QUEUE), found(other, QUEUE)) == (["queue.md"], [])
    indexed(other, {"theirs.md": QUEUE})
    assert (found(tenant, QUEUE), found(other, QUEUE)) == (["queue.md"], ["theirs.md"])


@pytest.mark.parametrize("text", ["'); DROP TABLE units; --", '%(terms)s $terms {x} "\\', "nul\0byte"])
def test_text_stays_text(stored, text):
    tenant = stored({"queue.md": page(QUEUE, service=[text])})
    assert found(tenant, f"{QUEUE} {text}", service=[text], may_relax=()) == ["queue.md"]


@pytest.mark.parametrize("text", ["", "  ", "???", "the"])
def test_a_query_with_no_words_finds_nothing(stored, text):
    assert found(stored({"queue.md": QUEUE}, MODEL), text) == []


def test_an_unchanged_document_is_not_embedded_again(tenant):
    assert indexed(tenant, OTHERS).embedded == 2
    assert reindexed(tenant).embedded == 0
    assert indexed(tenant, {"backups.md": "# Backups\nNow they are hourly."}).embedded == 1
    assert found(tenant, "how often do we save copies of data")[:1] == ["backups.md"]


def test_a_bad_postgres_url_is_named_without_its_password(tenant, monkeypatch):
    monkeypatch.setenv("MEMORY_URL", "user:hunter2@nowhere")
    tenant = with_settings(tenant, '[memory]\nembedding_model = ""\npostgres_env = "MEMORY_URL"')
    indexed(tenant, OTHERS)
    with pytest.raises(InputError, match="its URL is not like") as error:
        search(tenant, "backups")
    assert "hunter2" not in str(error.value)
