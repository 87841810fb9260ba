import hmac
import sqlite3
import time
from contextlib import closing

import pytest

from observability_assets.interfaces.web import routing, sessions
from observability_assets.interfaces.web.site import Done
from resources.config.errors import InputError
from resources.config.settings import read_settings
from resources.lake.home import open_home
from resources.state import connection, migrating
from resources.telemetry import audit
from tests.commands import error_of
from tests.web import served

SETTINGS = """
[web]
url = "https://ontoscope.example.org"
[web.proxy]
addresses = ["127.0.0.1"]
user_header = "X-User"
groups_header = "X-Groups"
[tenants.bank]
token_env = "BANK"
[tenants.shop]
token_env = "SHOP"
readers.users = ["*@example.org"]
judges = { users = ["lead@example.org"], groups = ["sre"] }
[tenants.shop.tokens]
collector = { token_env = "COLLECTOR", scopes = ["send"] }
wallboard = { token_env = "WALLBOARD", scopes = ["read"] }
on-call = { token_env = "ON_CALL", scopes = ["judge"] }
"""
OWN_PAGE = {"Sec-Fetch-Site": "same-origin"}
PROXIED = {"Host": "ontoscope.example.org", "X-Forwarded-For": "192.0.2.1"}


@pytest.fixture
def configured(home, monkeypatch):
    for name in ("shop", "bank", "collector", "wallboard", "on-call"):
        monkeypatch.setenv(name.upper().replace("-", "_"), f"{name}-token")
    monkeypatch.setitem(routing.VIEWS, ("POST", "echo"), lambda visit: Done("/", visit.sent["by"]))
    home.settings_file.write_text(SETTINGS)
    return open_home(home.path)


@pytest.fixture
def web(configured):
    with served(configured) as client:
        yield client


def change(home, old, new):
    text = home.settings_file.read_text()
    assert old in text
    home.settings_file.write_text(text.replace(old, new))


def bearer(name):
    return {"Authorization": f"Bearer {name}-token"}


def person(name, groups=""):
    return {**PROXIED, "X-User": name, "X-Groups": groups}


def judge(web, headers, tenant="shop"):
    return web.post(f"/api/t/{tenant}/echo", json={"by": "typed"}, headers=headers)


def outcomes(web, headers, tenant="shop"):
    """Of sending, reading and judging."""
    sent = web.post(f"/t/{tenant}/changes", json={}, headers=headers)
    read = web.get(f"/api/t/{tenant}/sparql", headers=headers)
    return [each.status_code for each in (sent, read, judge(web, headers, tenant))]


def sign_in(web, name, **headers):
    """Returns a copy of the cookie, which the client itself forgets."""
    reply = web.post("/sign-in", data={"token": f"{name}-token"}, headers=OWN_PAGE | headers)
    web.cookies.clear()
    return {"Cookie": reply.headers["Set-Cookie"].partition(";")[0]}


def test_a_token_allows_only_its_scopes_in_its_own_tenant(web):
    names = "shop", "collector", "wallboard", "on-call", "bank"
    assert {name: outcomes(web, bearer(name)) for name in names} == {
        "shop": [200, 200, 200],
        "collector": [200, 403, 403],
        "wallboard": [403, 200, 403],
        "on-call": [403, 200, 200],
        "bank": [401, 401, 401],
    }
    assert outcomes(web, bearer("on-call"), "bank") == outcomes(web, {}) == [401, 401, 401]


def test_every_post_needs_the_judge_scope(web):
    paths = [path.replace("{id}", "x") for method, path in routing.VIEWS if method == "POST"]
    reader = sign_in(web, "wallboard") | OWN_PAGE
    replies = [web.post(f"{root}/t/shop/{path}", json={}, headers=reader) for root in ("", "/api") for path in paths]
    assert {(each.status_code, "with the scope" in each.text) for each in replies} == {(403, True)}


def test_a_verified_name_replaces_the_one_that_was_typed(web):
    senders = [bearer("shop"), bearer("on-call"), sign_in(web, "on-call"), person("équipe".encode(), "sre")]
    senders.append(person("reader@example.org") | sign_in(web, "on-call"))
    names = ["typed", "on-call", "on-call", "équipe", "reader@example.org"]
    assert [judge(web, each).json() for each in senders] == names


def test_github_signs_with_any_token_that_may_send(web):
    def status(name):
        signature = "sha256=" + hmac.new(f"{name}-token".encode(), b"{}", "sha256").hexdigest()
        return web.post("/t/shop/github", json={}, headers={"X-Hub-Signature-256": signature}).status_code

    assert [status(each) for each in ("shop", "collector", "wallboard", "bank")] == [200, 200, 403, 401]


def test_a_token_with_no_value_yet_stops_no_other_and_its_sender_is_told_to_retry(web, monkeypatch):
    monkeypatch.delenv("COLLECTOR")
    assert outcomes(web, bearer("shop")) == [200, 200, 200]
    assert outcomes(web, bearer("collector")) == outcomes(web, {}) == [503, 401, 401]


def test_a_token_that_only_sends_cannot_sign_in(web):
    reply = web.post("/sign-in", data={"token": "collector-token"}, headers=OWN_PAGE)
    assert (reply.status_code, "can only send" in reply.text, "Set-Cookie" in reply.headers) == (403, True, False)


def test_signing_out_ends_that_session_alone_and_a_restart_changes_nothing(configured):
    with served(configured) as web:
        ended, kept = sign_in(web, "shop"), sign_in(web, "shop")
        assert outcomes(web, ended) == [401, 200, 200]
        web.post("/sign-out", headers=OWN_PAGE | ended)
        assert outcomes(web, ended) == [401, 401, 401]
    connection._engine.cache_clear()
    with served(configured) as web:
        assert [outcomes(web, each) for each in (ended, kept)] == [[401, 401, 401], [401, 200, 200]]
    stored = b"".join(path.read_bytes() for path in configured.path.glob("state.db*"))
    assert (kept["Cookie"].partition("=")[2].encode() in stored, b"shop-token" in stored) == (False, False)


def test_a_note_that_is_sent_after_the_session_has_ended_is_shown_again(web):
    web.post("/sign-out", headers=OWN_PAGE | (ended := sign_in(web, "shop")))
    reply = web.post("/t/shop/incidents/x/history", data={"text": "It was <DNS>"}, headers=OWN_PAGE | ended)
    assert (reply.status_code, "<pre>It was &lt;DNS&gt;</pre>" in reply.text) == (401, True)


def test_signing_in_again_ends_the_browsers_earlier_session(web):
    second = sign_in(web, "on-call", **(first := sign_in(web, "shop")))
    assert [judge(web, each).status_code for each in (first, second)] == [401, 200]


def test_a_session_follows_its_token(configured, web, monkeypatch):
    changed, removed, narrowed = (sign_in(web, name) for name in ("shop", "wallboard", "on-call"))
    monkeypatch.setenv("SHOP", "new-token")
    change(configured, "wallboard =", "# wallboard =")
    change(configured, '["judge"]', '["read"]')
    assert [outcomes(web, each)[1:] for each in (changed, removed, narrowed)] == [[401, 401], [401, 401], [200, 403]]


def test_a_session_ends_after_a_week(home, monkeypatch):
    cookie, now = sessions.start(home, "token"), time.time()
    assert [sessions.token_of(home, each, ["token"]) for each in ("9" + cookie, "", "é.x")] == [None, None, None]
    for days, token in ((6.9, "token"), (7.1, None)):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86400)
        assert sessions.token_of(home, cookie, ["other", "token"]) == token


def test_a_sign_out_that_cannot_be_stored_says_so_and_keeps_the_cookie(configured, web):
    held = sign_in(web, "shop")
    with closing(sqlite3.connect(configured.path / "state.db")) as state:
        state.execute("DROP TABLE sessions")
    reply = web.post("/sign-out", headers=OWN_PAGE | held)
    assert (reply.status_code, "Set-Cookie" in reply.headers, str(configured.path) in reply.text) == (503, False, False)
    assert outcomes(web, bearer("shop")) == [200, 200, 200]


def test_a_state_database_from_before_sessions_keeps_its_rows(home, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(migrating, "REVISION", "1")
        with connection.writing(home) as state:
            state.exec_driver_sql("INSERT INTO audit VALUES (1, 0, 'shop', 't', 'approved', 'card', '{}')")
    connection._engine.cache_clear()
    assert sessions.token_of(home, sessions.start(home, "token"), ["token"]) == "token"
    assert len(audit.latest(home, 5)) == 1


@pytest.mark.parametrize(
    ("name", "groups", "expected"),
    [
        ("lead@example.org", "", [401, 200, 200]),
        ("reader@example.org", "sre-friends", [401, 200, 403]),
        ("contractor", "staff, sre", [401, 200, 200]),
        ("sre", "", [401, 403, 403]),
        ("reader@example.org.example.com", "", [401, 403, 403]),
        ("reader@example-org", "", [401, 403, 403]),
        ("", "sre", [401, 401, 401]),
    ],
)
def test_the_settings_say_what_a_proxys_person_may_do(web, name, groups, expected):
    assert outcomes(web, person(name, groups)) == expected


def test_a_proxys_person_learns_nothing_of_other_tenants(web):
    lead = person("lead@example.org")
    assert [each["name"] for each in web.get("/api/tenants", headers=lead).json()["tenants"]] == ["shop"]
    bank, none = (web.get(f"/api/t/{name}/incidents", headers=lead) for name in ("bank", "none"))
    assert (bank.status_code, bank.text) == (403, none.text)
    assert "not one of any tenant" in web.get("/", headers=person("stranger")).text


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('["127.0.0.1"]', '["192.0.2.0/24", "::1"]', "came from 127.0.0.1"),
        ("ontoscope.example.org", "other.example.org", "Host header"),
        ("[web.proxy]", '[web.proxy]\nsecret_env = "PROXY"', "X-Proxy-Secret"),
    ],
)
def test_a_name_is_believed_only_from_the_proxy(configured, web, monkeypatch, old, new, reason):
    monkeypatch.setenv("PROXY", "proxy-secret")
    change(configured, old, new)
    assert outcomes(web, lead := person("lead@example.org") | {"X-Proxy-Secret": "wrong"}) == [401, 401, 401]
    assert reason in web.get("/t/shop/incidents", headers=lead).text


def test_groups_count_only_in_a_header_that_is_configured_and_sent_once(configured, web):
    assert judge(web, [*person("contractor", "sre").items(), ("X-Groups", "staff")]).status_code == 400
    change(configured, 'groups_header = "X-Groups"', "")
    assert judge(web, person("contractor", "sre")).status_code == 403


def test_a_proxy_that_hides_itself_does_not_open_a_tenant_with_no_token(configured, web):
    change(configured, 'token_env = "BANK"', "")
    assert [outcomes(web, each, "bank") for each in ({}, {"X-User": "stranger"})] == [[200] * 3, [401] * 3]


def test_short_addresses_lead_to_the_incidents_and_to_signing_in(web):
    assert {web.get(each).headers["Location"] for each in ("/t/shop", "/t/shop/")} == {"/t/shop/incidents"}
    form = web.get("/sign-in", params={"next": '/t/shop/sparql?"'})
    assert (form.status_code, 'value="/t/shop/sparql?&#34;"' in form.text) == (200, True)


def test_the_header_names_the_reader_as_text(web):
    page = web.get("/t/shop/sparql", headers=person("<b>@example.org")).text
    assert ("Signed in as &lt;b&gt;@example.org" in page, "Read only" in page) == (True, True)
    assert "Signed in as on-call" in web.get("/", headers=sign_in(web, "on-call")).text


def test_with_no_tokens_the_sign_in_link_says_that_none_is_needed(home):
    with served(home) as web:
        assert ('href="/sign-in?' in web.get("/").text, "has no tokens" in web.get("/sign-in").text) == (True, True)


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ('["send"]', '["write"]', "tenants.shop.tokens.collector.scopes.0: Input should be 'send', 'read' or 'judge'"),
        ('["send"]', "[]", "collector.scopes"),
        ('["127.0.0.1"]', '["nginx"]', "web.proxy.addresses.0"),
        ('url = "https://ontoscope.example.org"', "", "web: a proxy needs `url`"),
    ],
)
def test_a_mistake_in_the_settings_is_named(configured, old, new, error):
    change(configured, old, new)
    with pytest.raises(InputError, match=error):
        read_settings(configured.settings_file)


def test_up_refuses_one_token_for_two_uses(configured, monkeypatch):
    monkeypatch.setenv("WALLBOARD", "on-call-token")
    assert "set twice, by WALLBOARD and by ON_CALL" in error_of("up")
