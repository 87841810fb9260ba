import os

import anyio
import pytest
from mcp import Client, StdioServerParameters

from observability_assets.remediation import reviews
from resources.config.clock import iso
from resources.telemetry import counting
from tests.commands import ONTOSCOPE, error_of, run
from tests.model import busy_database
from tests.telemetry import at
from tests.web import NAME, failing_database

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
