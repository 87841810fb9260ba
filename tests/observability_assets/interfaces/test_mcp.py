import os

import anyio
import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from observability_assets.remediation import reviews
from resources.config.clock import iso
from resources.telemetry import counting
from tests.commands import ONTOSCOPE, error_of, run
from tests.model import busy_database, with_settings
from tests.telemetry import at
from tests.web import NAME, failing_database, served

TOOLS = "incidents investigate explain query search_memory top_anomalies component_signals first_anomaly neighbours"
TOOLS += " changes owners search_chat search_commits"


@pytest.mark.system
def test_the_sdks_client_investigates_one_tenant_and_cannot_approve(lake, tenant):
    tenant, incident = failing_database(tenant)
    busy_database(lake.tenant_to_fill("bank"))
    server = StdioServerParameters(command=ONTOSCOPE, args=["mcp", "--tenant", "shop"], env=dict(os.environ))

    async def converse():
        async with Client(server) as client:

            async def ask(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            assert [each.name for each in (await client.list_tools()).tools] == TOOLS.split()
            assert [each["id"] for each in (await ask("incidents"))["incidents"]] == [incident]
            assert (await ask("investigate", incident=incident))["causes"][0]["service"] == NAME
            assert (await ask("neighbours", incident=incident, component=NAME))["rows"][0][
                "summary"
            ] == "is called by web"
            for end, said in ((32, 0), (34, 1)):
                assert (await ask("search_chat", start=iso(at(30)), end=iso(at(end)), words="down"))["total"] == said
            assert (await ask("search_memory", text="errors on web"))["hits"][0]["source_id"] == "errors.md"
            assert "give an incident" in await ask("owners", component="web")
            assert "no such component" in await ask("owners", incident=incident, component="mail")
            assert "tenant: Extra inputs" in await ask("incidents", tenant="bank")
            assert "no such tool" in await ask("approve", incident=incident)
            found = await ask("query", query='SELECT ?name { [] ops:name ?name FILTER (?name IN ("web", "mail")) }')
            assert [row["name"]["value"] for row in found["results"]["bindings"]] == ["web"]
            return found["trace_id"]

    assert "mcp query" in run("trace", anyio.run(converse)).stdout
    counts = {tuple(each.labels.values()): each.value for each in counting.read(tenant.home)["ontoscope_tool_calls"]}
    assert [counts[each] for each in (("ok", "search_chat"), ("error", "owners"), ("error", "unknown"))] == [2, 2, 1]
    assert reviews.history(tenant) == []


def test_an_unknown_tenant_is_refused_before_serving():
    assert "there is no tenant 'none'" in error_of("mcp", "--tenant", "none")


TOKENS = """
[web]
url = "https://ontoscope.example.org"
[tenants.shop.tokens]
assistant = { token_env = "ASSISTANT", scopes = ["read"] }
collector = { token_env = "COLLECTOR", scopes = ["send"] }
[tenants.bank]
token_env = "BANK"
"""


@pytest.fixture
def tokens(monkeypatch):
    for name in ("assistant", "collector", "bank"):
        monkeypatch.setenv(name.upper(), f"{name}-token")


def test_the_sdks_client_reads_its_own_tenant_over_http_in_old_and_new_protocols(tenant, tokens):
    tenant, incident = failing_database(tenant, TOKENS)

    async def incidents(url, token, mode):
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=120, trust_env=False) as http,
            Client(streamable_http_client(url, http_client=http), mode=mode) as client,
        ):
            assert [each.name for each in (await client.list_tools()).tools] == TOOLS.split()
            assert (await client.call_tool("incidents", {"tenant": "shop"})).is_error
            return [each["id"] for each in (await client.call_tool("incidents", {})).structured_content["incidents"]]

    with served(tenant.home) as web:
        for mode in ("legacy", "auto"):
            assert anyio.run(incidents, f"{web.base_url}/t/shop/mcp", "assistant-token", mode) == [incident]
            assert anyio.run(incidents, f"{web.base_url}/t/bank/mcp", "bank-token", mode) == []


def list_tools(web, tenant="shop", **headers):
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    return web.post(f"/t/{tenant}/mcp", json=message, headers={"Accept": "application/json", **headers})


def test_mcp_over_http_needs_a_token_that_reads_the_tenant(tenant, tokens):
    with served(with_settings(tenant, TOKENS).home) as web:
        replies = [list_tools(web, Authorization=f"Bearer {each}-token") for each in ("assistant", "collector", "bank")]
        assert [each.status_code for each in replies] == [200, 403, 401]
        assert replies[1].json()["error"]["message"] == "this needs a token with the scope 'read'"
        assert replies[2].headers["WWW-Authenticate"] == "Bearer"
        assert list_tools(web, "none", Host="ontoscope.example.org").status_code == 401
        web.post("/sign-in", data={"token": "assistant-token"}, headers={"Sec-Fetch-Site": "same-origin"})
        assert (web.get("/api/tenants").status_code, list_tools(web).status_code) == (200, 401)
        assert web.get("/t/shop/mcp", headers={"Authorization": "Bearer assistant-token"}).status_code == 405


def test_mcp_over_http_refuses_pages_of_other_sites(tenant):
    with served(with_settings(tenant, '[web]\nurl = "https://ontoscope.example.org"\n[tenants.shop]').home) as web:
        own = [{}, {"Origin": str(web.base_url)}, {"Origin": "https://ontoscope.example.org"}]
        assert [list_tools(web, **each).status_code for each in own] == [200, 200, 200]
        others = [{"Origin": each} for each in ("null", "http://127.0.0.1:1", "https://other.example.org")]
        others.append({"Origin": "http://other.example.org", "Host": "other.example.org"})
        assert [list_tools(web, **each).status_code for each in others] == [403, 403, 403, 403]
