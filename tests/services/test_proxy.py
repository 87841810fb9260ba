"""Signing in through real proxies, set up as the manual says."""

import base64
import hashlib
import hmac
import re
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.services import stack
from tests.web import browser, served

pytestmark = pytest.mark.system

MANUAL = (Path(__file__).parents[2] / "docs/how-to/control-access.md").read_text()
SETTINGS = """
[web]
url = "http://127.0.0.1"
[web.proxy]
addresses = ["127.0.0.1"]
user_header = "X-Forwarded-User"
{proxy}
[tenants.shop]
readers.users = ["reader"]
judges = {{ users = ["on-call"], groups = ["sre"] }}
tokens.collector = {{ token_env = "COLLECTOR", scopes = ["send"] }}
tokens.assistant = {{ token_env = "ASSISTANT", scopes = ["read"] }}
[tenants.bank]
"""
TENANTS = "shop", "bank"
FORGED = {"X-Forwarded-User": "on-call", "X-Forwarded-Groups": "sre"}


@pytest.fixture(autouse=True)
def accounts(tmp_path, monkeypatch):
    for name in ("collector", "assistant"):
        monkeypatch.setenv(name.upper(), f"{name}-token")
    hashed = base64.b64encode(hashlib.sha1(b"password").digest()).decode()
    (tmp_path / "htpasswd").write_text("".join(f"{name}:{{SHA}}{hashed}\n" for name in ("reader", "on-call")))


def judge(client, **options):
    """An incident that does not exist is looked for only once the visitor is let in."""
    headers = {**FORGED, "Origin": str(client.base_url)}
    return client.post("/t/shop/incidents/none/investigate", headers=headers, **options).status_code


def programs_need_their_tokens(url):
    with httpx.Client(base_url=url, trust_env=False, headers=FORGED) as client:
        for path, name in (("changes", "collector"), ("mcp", "assistant")):
            body = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"} if path == "mcp" else {}
            replies = [
                client.post(f"/t/{tenant}/{path}", json=body, headers={"Authorization": f"Bearer {token}-token"})
                for tenant, token in (("shop", name), ("shop", "wrong"), ("bank", name))
            ]
            assert [each.status_code for each in replies] == [200, 401, 401]
        signed = {"X-Hub-Signature-256": "sha256=" + hmac.new(b"collector-token", b"{}", "sha256").hexdigest()}
        assert client.post("/t/shop/github", json={}, headers=signed).status_code == 200
        for guess in ({}, {"Authorization": "Bearer wrong-token"}):
            assert client.get("/api/tenants", headers=guess).status_code == 401
        assert "X-Slack-Signature" in client.post("/slack").json()["message"]
        assert "X-PagerDuty-Signature" in client.post("/t/shop/pagerduty").json()["message"]
        assert client.get("/api/tenants", headers={"Authorization": "Bearer assistant-token"}).status_code == 200


def test_nginx_vouches_for_people_and_passes_programs_on(home, tmp_path, monkeypatch):
    monkeypatch.setenv("PROXY_SECRET", "THE-SECRET")
    home.settings_file.write_text(SETTINGS.format(proxy='secret_env = "PROXY_SECRET"'))
    (block,) = re.findall(r"```nginx\n(.*?)```", MANUAL, re.DOTALL)
    with served(home) as direct:
        block = block.replace("http://127.0.0.1:3001", str(direct.base_url)).replace("/etc/nginx", str(tmp_path))
        with stack.nginx(tmp_path, block) as url, httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
            reader, on_call = ("reader", "password"), ("on-call", "password")
            assert "Signed in as reader" in client.get("/t/shop/sparql", auth=reader, headers=FORGED).text
            assert [client.get(f"/api/t/{each}/sparql", auth=reader).status_code for each in TENANTS] == [200, 403]
            assert [judge(client, auth=each) for each in (on_call, reader)] == [404, 403]
            assert judge(client, auth=("on-call", "wrong")) == judge(direct) == 401
            programs_need_their_tokens(url)


def test_a_browser_signs_in_and_out_through_oauth2_proxy(home, tmp_path):
    proxy = 'groups_header = "X-Forwarded-Groups"\nsign_out_url = "/oauth2/sign_out"'
    home.settings_file.write_text(SETTINGS.format(proxy=proxy))
    flags = [f"--skip-auth-route={each}" for each in re.findall(r"--skip-auth-route='(.*?)'", MANUAL)]
    with (
        served(home) as direct,
        stack.oauth2_proxy(tmp_path, [f"--upstream={direct.base_url}", *flags]) as url,
        browser(viewport={"width": 390, "height": 844}, extra_http_headers=FORGED) as tab,
    ):
        tab.goto(f"{url}/t/shop")
        tab.get_by_label("Username").fill("reader")
        tab.get_by_label("Password").fill("password")
        tab.keyboard.press("Enter")
        tab.wait_for_url(f"{url}/t/shop/incidents")
        expect(tab.locator(".account span")).to_have_text(["Signed in as reader", "Read only"])
        assert [tab.request.get(f"{url}/api/t/{each}/sparql").status for each in TENANTS] == [200, 403]
        tab.get_by_role("link", name="Sign out").click()
        expect(tab.get_by_label("Username")).to_be_visible()
        programs_need_their_tokens(url)
