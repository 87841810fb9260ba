import socket

import polars as pl
import pytest

from observability_assets.simulation.record import CANARY, HARMFUL
from resources.config.clock import iso
from tests.commands import error_of, json_lines, run
from tests.telemetry import at, land, series

WINDOW = ("--start", iso(at(60)), "--end", iso(at(63)))


@pytest.mark.system
def test_ingest_investigate_and_query(tmp_path):
    rows = series("cart-7d9f8c6b5-x2x4k", "cpu", [4] * 61 + [97] * 2) + series("[red]web", "cpu", [4] * 63)
    pl.DataFrame([*rows, rows[0], {**rows[0], "metric": ""}]).write_csv(path := tmp_path / "m.csv")
    ingest = ("ingest", "--tenant", "shop", "--format", "metrics", path)
    assert json_lines(*ingest) == [{"rows": {"metrics": 126}, "duplicates": 1, "rejected": 1, "hours": 2}]
    assert json_lines(*ingest) == [{"rows": {"metrics": 0}, "duplicates": 127, "rejected": 1, "hours": 2}]
    assert run("rejects", "--tenant", "shop").stdout == f"{path}, line 129: no metric\n"

    (answer,) = json_lines("investigate", "--tenant", "shop", *WINDOW)
    cause = answer["causes"][0]
    assert (answer["verdict"], answer["method"], answer["start"]) == ("cause_found", "deterministic", WINDOW[1])
    assert [cause[field] for field in ("service", "level", "reason", "onset")] == ["cart", "pod", "cpu", iso(at(61))]
    assert answer["evidence"][cause["evidence"][0]]["summary"] == "cpu 4 → 97"
    assert {each["source"]: each["status"] for each in answer["coverage"]}["logs"] == "missing"
    assert "Likeliest cause: cart" in run("investigate", "--tenant", "shop", *WINDOW).stdout

    spans = [(30, 33), (60, 63), (500, 503)]
    (tmp_path / "w.csv").write_text("start,end\n" + "".join(f"{iso(at(a))},{iso(at(b))}\n" for a, b in spans))
    answers = json_lines("investigate", "--tenant", "shop", "--windows", tmp_path / "w.csv")
    assert [answer["verdict"] for answer in answers] == ["no_anomaly", "cause_found", "insufficient_data"]

    ((incident,),) = json_lines("incidents", "--tenant", "shop")
    assert (incident["start"], incident["end"], incident["components"]) == (iso(at(61)), iso(at(63)), ["cart"])
    assert (
        json_lines("investigate", "--tenant", "shop", "--incident", incident["id"])[0]["causes"][0]["service"] == "cart"
    )
    confirm = ("confirm", "--tenant", "shop", "--incident", incident["id"], "--component")
    assert "no component 'kart'" in error_of(*confirm, "kart")
    assert json_lines(*confirm, "cart")[0]["incidents"] == 1

    query = ("query", "--tenant", "shop", "SELECT ?name { [] a ops:Service ; ops:name ?name } ORDER BY ?name")
    assert [row["name"]["value"] for row in json_lines(*query)[0]["results"]["bindings"]] == ["[red]web", "cart"]
    assert "[red]web" in run(*query).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("investigate", "--tenant", "shpo", *WINDOW), "there is no tenant 'shpo'; known tenants: shop"),
        (("investigate", "--tenant", "shop", "--start", WINDOW[3], "--end", WINDOW[1]), "must come after the start"),
        (("investigate", "--tenant", "shop", "--start", "noon", "--end", WINDOW[1]), "not an ISO 8601 time"),
        (("investigate", "--tenant", "shop", "--windows", "w.csv"), "w.csv, line 2: 'soon' is not"),
        (("ingest", "--tenant", "new", "--format", "nezha", "empty"), "empty holds no nezha data"),
        (("ingest", "--tenant", "new", "--format", "nezha", "w.csv"), "w.csv holds no nezha data"),
        (("ingest", "--tenant", "new", "--format", "spans", "w.csv"), "w.csv has no column time"),
        (("ingest", "--tenant", "new", "--format", "xml", "w.csv"), "there is no format 'xml'"),
        (("ingest", "--tenant", "new", "--format", "logs", "gone"), "gone does not exist"),
        (("ingest", "--tenant", "new", "--format", "logs", "--timezone", "Mars", "w.csv"), "no time zone 'Mars'"),
        (("investigate", "--tenant", "shop", "--incident", "x"), "there is no incident 'x'"),
        (("exam", "--tenant", "shop", "--cases", "empty"), "empty holds no answer key"),
        (("query", "--tenant", "shop", "SELEKT"), "the query is not valid"),
    ],
)
def test_a_mistake_gets_one_clear_line(tenant, tmp_path, monkeypatch, arguments, message):
    land(tenant, metrics=series("web", "cpu", [1]))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    (tmp_path / "w.csv").write_text("start,end\nsoon,later\n")
    assert message in error_of(*arguments)
    assert tenant.home.tenants() == ["shop"]


def test_half_a_window_is_a_usage_error():
    assert run("investigate", "--tenant", "shop", *WINDOW[:2]).returncode == 2


@pytest.mark.system
def test_the_demo_finds_its_planted_fault():
    (answer,) = json_lines("demo", "--no-ui")
    assert {field: answer["causes"][0][field] for field in ("service", "reason")} == answer["planted"]
    assert answer["synthetic"]
    commit, deployment = (answer["evidence"][name]["summary"] for name in answer["causes"][0]["chain"][:2])
    assert HARMFUL in commit
    assert f"Deploy {answer['planted']['service']}" in deployment

    (again,) = json_lines("investigate", "--tenant", "demo", "--incident", answer["card"]["incident"])
    assert [again[each] for each in ("start", "end", "evidence")] == [
        answer[each] for each in ("start", "end", "evidence")
    ]

    everything = ("query", "--tenant", "demo", "SELECT * { GRAPH ?g { ?s ?p ?o } }")
    assert CANARY in str(json_lines(*everything))
    assert CANARY not in str([answer, json_lines(*everything, "--as-of", answer["end"])])
    near = json_lines("ask", "--tenant", "demo", "near-alert")[0]["results"]["bindings"]
    assert {row["what"]["value"] for row in near} == {"owner", "commit", "deployment", "said"}


def test_validate_lists_node_path_rule_and_message(tmp_path):
    (path := tmp_path / "facts.ttl").write_text('<urn:cart> a ops:Service ; ops:name "cart" .')
    assert run("validate", path).returncode == 0
    path.write_text('<urn:cart> a ops:Service ; ops:name "cart" ; ops:runsOn <urn:typo> .')
    done = run("validate", path)
    assert done.returncode == 1
    assert done.stdout.startswith("urn:cart ops:runsOn (Class): ops:runsOn must point to a known host")
    path.write_text("\n<urn:cart> a")
    assert "facts.ttl, line 2: not valid Turtle" in error_of("validate", path)


def test_a_port_in_use_is_said_so():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose one with --port" in error_of("up", "--port", taken.getsockname()[1])
