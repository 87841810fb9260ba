"""What a user puts in a home, and what they read from it. Every release is given the same commands."""

import polars as pl

from tests.knowledge import page, write
from tests.telemetry import at, call, line, series

SHOP = ("--tenant", "shop")
TOKEN = "the-shops-token"
AUTHORIZED = {"Authorization": f"Bearer {TOKEN}"}
FAULT = ("--start", at(61).isoformat(), "--end", at(66).isoformat())
CONFIRMED = ("--start", at(62).isoformat(), "--end", at(65).isoformat())
WORKED = "Throttle the nightly reindexer"
RUNBOOKS = {
    "cpu.md": page(
        "# Relieve db\n\nA deploy has filled its CPU.\n\n## Fix\n\n- Roll it back", alert="Slow", root_cause="change"
    ),
    "certificates.md": page("# Renew a certificate\n\n## Fix\n\n- Rotate the expired certificate"),
}
TURTLE = """
<urn:shop:Freezer> a rdfs:Class ; rdfs:label "freezer" .
<urn:shop:freezer-1> a <urn:shop:Freezer> ; rdfs:label "The freezer by the door" .
"""
QUERIES = {
    # Which run loaded a fact changes when an hour is built again.
    "facts": """SELECT DISTINCT ?s ?p ?o { GRAPH ?g { ?s ?p ?o } FILTER NOT EXISTS { ?s a harvest:Run }
        FILTER (?g != <urn:ontoscope:ontology> && !STRSTARTS(STR(?p), STR(prov:)) && !isBlank(?s) && !isBlank(?o)) }""",
    "terms": "SELECT ?term ?type { GRAPH <urn:ontoscope:ontology> { ?term a ?type } FILTER isIRI(?term) }",
    "counts": "SELECT ?type (COUNT(DISTINCT ?s) AS ?n) { ?s a ?type FILTER isIRI(?s) } GROUP BY ?type",
    "hypotheses": """SELECT ?hypothesis ?by ?suspect ?reason {
        ?hypothesis a rca:Hypothesis ; rca:proposedBy ?by ; rca:suspect/ops:name ?suspect ; rca:reason ?reason }""",
}
SEARCHES = {"runbook": "expired certificate", "fix": "roll back the deploy", "lesson": "nightly reindexer"}
QUESTIONS = {"near-alert": (), "owner": (), "service": (), "alerts": (), "alerted": FAULT, "ladder": ()}
RECEIVERS = ("v1/traces", "v1/logs", "v1/metrics", "alertmanager", "changes", "github")


def settings_of(release, folder):
    text = (release.folder / "ontoscope.toml").read_text()
    own = text.replace("FOLDER", str(folder)).replace("FIRST_DAY", at(-24 * 60).date().isoformat())
    return own, (release.folder / "servers.toml").read_text()


def _tables():
    """The CPU of db soars at minute 61, just after a deploy and the start of the second hour, and its calls slow."""
    minutes = range(30, 70)
    busy = series("db", "cpu", [None] * 30 + [4] * 31 + [95] * 5 + [4] * 4)
    return {
        "catalogue": [
            {"name": "web", "kind": "service", "team": "front", "calls": "db"},
            {"name": "db", "kind": "service", "team": "data"},
        ],
        "changes": [{"time": at(59), "component": "db", "kind": "deployment", "summary": "Deploy db 2.0"}],
        "chat": [{"time": at(63), "message": "db is rebuilding an index"}],
        "logs": [line(n, "db", "fine") for n in minutes],
        "metrics": pl.DataFrame(busy).rename({"value": "reading"}).to_dicts(),
        "spans": [each for n in minutes for each in call(n, "web", "db", work_ms=900 if 60 < n < 66 else 10)],
        "alerts": [{"time": at(62), "end_time": at(66), "name": "Slow", "component": "web"}],
    }


def ingest(ontoscope, path, table, rows):
    pl.DataFrame(rows, infer_schema_length=None).write_csv(path)
    return ontoscope.json("ingest", *SHOP, "--format", table, path)


def fill(ontoscope, folder):
    """Returns the incident's id."""
    for table, rows in _tables().items():
        assert ingest(ontoscope, folder / f"{table}.csv", table, rows)["rejected"] == 0
    ontoscope.json("memory", "add", *SHOP, write(folder / "runbooks", RUNBOOKS))
    ontoscope.json("extend", *SHOP, write(folder, {"freezers.ttl": TURTLE}) / "freezers.ttl")
    (incident,) = ontoscope.json("incidents", *SHOP)
    about = (*SHOP, "--incident", incident["id"])
    card = ontoscope.json("card", "show", *about)
    notes = ("--worked", WORKED, "--disproved", "Restarting web", "--guess", "The deploy began it")
    ontoscope.json("card", "approve", *about, "--card", card["id"], "--by", "on-call", *notes)
    ontoscope.json("confirm", *SHOP, "--component", "db", *CONFIRMED)
    return incident["id"]


def work_out(ontoscope, incident):
    """The commands that compute an answer afresh."""
    return {
        "card": ontoscope.json("card", "show", *SHOP, "--incident", incident),
        "window": ontoscope.json("investigate", *SHOP, *FAULT),
        "incident": ontoscope.json("investigate", *SHOP, "--incident", incident),
        "exam": ontoscope.json("exam", *SHOP),
    }


def requests_about(incident):
    """One for each route, none of which changes the home. Those that would are sent something that they refuse."""
    views = ["incidents", "component?name=db", "knowledge?source_id=cpu.md", "sparql"]
    views += [f"incidents/{incident}{view}" for view in ("", "/postmortem.md", "/report.html", "/provenance")]
    actions = ["incidents/no-such-incident/investigate", f"incidents/{incident}/verdict"]
    return [
        *(("GET", path, {}) for path in ("/", "/api/tenants", "/metrics", "/health")),
        *(("GET", f"{root}/t/shop/{view}", {}) for root in ("", "/api") for view in views),
        *(("POST", f"/t/shop/{action}", {"data": {"by": ""}}) for action in actions),
        *(("POST", f"/api/t/shop/{action}", {"json": {}}) for action in actions),
        *(("POST", f"/t/shop/{receiver}", {"json": {}}) for receiver in RECEIVERS),
        *(("POST", path, {"data": {"token": TOKEN}}) for path in ("/sign-in", "/sign-out")),
    ]


def _rows(result):
    return [{name: term["value"] for name, term in row.items()} for row in result["results"]["bindings"]]


def _ask(ontoscope, question, options):
    answer = ontoscope.json(
        "ask", *SHOP, question, "--component", "db" if question in ("owner", "service") else "web", *options
    )
    return _rows(answer) if "results" in answer else answer


def read(ontoscope, incident):
    """What is stored. `incidents` comes last, as it brings the register up to date."""
    return {
        "web": {
            f"{method} {path}": ontoscope.call("request", method, path, headers=AUTHORIZED, **options)
            for method, path, options in requests_about(incident)
        },
        "history": ontoscope.call("history"),
        **{name: _rows(ontoscope.json("query", *SHOP, sparql)) for name, sparql in QUERIES.items()},
        "memory": {name: ontoscope.json("memory", "search", *SHOP, text)["hits"] for name, text in SEARCHES.items()},
        "questions": {question: _ask(ontoscope, question, options) for question, options in QUESTIONS.items()},
        "provenance": [ontoscope.json("provenance", *SHOP, text) for text in ("Deploy db 2.0", "by the door")],
        "spending": ontoscope.json("spending"),
        "verify": ontoscope.json("verify"),
        "incidents": ontoscope.json("incidents", *SHOP),
    }
