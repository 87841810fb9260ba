import json
import shutil
import subprocess

import pytest

from observability_assets.knowledge import documents, index
from observability_assets.knowledge.chunking import blocks_of, units_of
from tests.commands import DATA, error_of, json_lines, needs_data
from tests.knowledge import WORDS_ONLY, found, indexed, page, reindexed, search, write
from tests.model import with_settings
from tests.telemetry import at, prepare_for_ranking

PROSE = "Some words that only fill the page. " * 25


@pytest.fixture
def tenant(tenant):
    return with_settings(tenant, WORDS_ONLY)


def units(markdown):
    return list(units_of(blocks_of(markdown)))


def test_a_command_stays_with_its_explanation_and_a_block_is_never_cut():
    block = "```yaml\n" + "key: value\n\n# not a heading\n" * 200 + "```"
    filler, command, config = units(
        f"# Db\n## Fix\n{PROSE}\n\n{'Drain it first. ' * 9}\n\n```sh\nkubectl drain n1\n```\n### Config\n{block}\n"
    )
    assert filler.text == PROSE
    assert command.text.startswith("Drain it first.") and "kubectl drain n1" in command.text
    assert (config.text, config.path, config.first_line, config.last_line) == (block, "Db > Fix > Config", 11, 612)


def test_logs_are_indexed_as_templates(tenant):
    indexed(tenant, {"pay.log": "".join(f"10:00:{n % 60} timeout calling bank after {n} ms\n" for n in range(5000))})
    assert search(tenant, "bank timeout").hits[0].text == "# timeout calling bank after # ms (×5000)"


def test_fields_come_from_front_matter_then_the_path_then_the_graph(tenant):
    prepare_for_ranking(tenant, catalogue=[{"name": "cart", "kind": "service", "aliases": "basket"}])
    files = {
        "prod/basket/CartDown.md": "Restart it.",
        "postmortems/2024-07-21-out.md": "---\ntitle: Outage: cart\nroot cause:\n- out of memory\n---\nIt fell over.",
    }
    indexed(tenant, files)
    postmortem, runbook = index.documents_named(tenant, *files)
    assert (runbook.service, runbook.alert_rule, runbook.environment) == (["cart"], ["CartDown"], ["production"])
    assert (postmortem.source_type, postmortem.service, postmortem.category) == ("postmortem", ["cart"], ["memory"])
    assert f"{postmortem.start:%F}" == "2024-07-21" and postmortem.known_at > postmortem.end


def test_secrets_are_scrubbed_and_the_checks_say_what_is_left(tenant):
    files = {
        "a.md": page("Log in with password=hunter2hunter2", service="ghost"),
        "b.md": "First line.\n\nThe signing key is Zx81Qw7Er6Ty5Ui4Op3As2Df1Gh",
    }
    quality = indexed(tenant, files).quality
    assert (quality.completeness["service"], quality.unknown_services) == (0.5, ["ghost"])
    assert quality.leftover_secrets == ["b.md, lines 1–3"]
    assert not any(b"hunter2" in path.read_bytes() for path in tenant.knowledge.folder.iterdir())


def test_a_hit_in_a_repository_cites_its_file_lines_and_commit(tenant, tmp_path):
    def git(*arguments):
        command = ["git", "-C", tmp_path / "r", "-c", "user.name=t", "-c", "user.email=t@example.org", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    write(
        tmp_path / "r",
        {"docs/db ü.md": "---\nservice: db\n---\n# Db\n\n## Fix\n\nVacuum the table.\n", "docs/x.md": "x"},
    )
    git("init"), git("add", "."), git("commit", "-m", "Write")
    write(tmp_path / "r", {"docs/x.md": "Edited since."})
    documents.add(tenant, tmp_path / "r" / "docs")
    reindexed(tenant)
    assert search(tenant, "vacuum").hits[0].citation == f"db ü.md:8-8 at {git('rev-parse', 'HEAD')[:7]}"
    assert search(tenant, "edited").hits[0].commit is None
    assert found(tenant, "vacuum", as_of=at(0)) == []


def test_a_bad_file_is_skipped_by_name_and_a_lost_folder_keeps_its_last_copy(tenant, tmp_path):
    ticket = json.dumps({"id": "OPS-7", "title": "Disk full on db", "resolution": "Grow the volume."})
    folder = write(tmp_path / "d", {"t.jsonl": ticket, "run.yaml": "steps:\n- id: a\n  needs: [b]\n  command: [ls]"})
    (folder / "latin.md").write_bytes("café".encode("cp1252"))
    (folder / "link.md").symlink_to(tenant.home.settings_file)
    documents.add(tenant, folder)
    skipped = " ".join(reindexed(tenant).skipped)
    assert all(word in skipped for word in ("latin.md", "link.md is a link", "run.yaml: steps: a needs b"))
    shutil.rmtree(folder)
    assert "its last copy is used" in reindexed(tenant).skipped[0]
    (hit,) = search(tenant, "no space left").hits
    assert (hit.source_id, hit.source_type, hit.fix) == ("t.jsonl#OPS-7", "ticket", ["Grow the volume."])


def test_a_page_saved_on_windows_reads_like_a_clean_one(tenant, tmp_path):
    text = "---\nenvironment: test\n---\n# Db\n\n## Fix\n\n- Vacuum it.\n"
    folder = write(tmp_path / "d", {"clean.md": text})
    (folder / "saved.MD").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    documents.add(tenant, folder)
    reindexed(tenant)
    hits = search(tenant, "vacuum", environment="test").hits
    assert [(hit.environment, hit.fix, hit.lines) for hit in hits] == [(["test"], ["Vacuum it."], (8, 8))] * 2


def test_the_commands_add_search_and_forget(tenant, tmp_path):
    folder = write(tmp_path / "d", {"db/vacuum.md": "Vacuum the table.", "tls.md": "Renew the certificate."})
    write(tmp_path, {"q.csv": "query,source_id\nrenew it,tls.md\nbake bread,\nvacuum,db/vacuum.md\n"})
    assert json_lines("memory", "add", "--tenant", "shop", folder)[0]["documents"] == 2
    lines = json_lines("memory", "search", "--tenant", "shop", "--queries", tmp_path / "q.csv")
    assert [[hit["source_id"] for hit in line["hits"]] for line in lines] == [["tls.md"], [], ["db/vacuum.md"]]
    assert "was not added" in error_of("memory", "remove", "--tenant", "shop", tmp_path)
    documents.remove(tenant, folder)
    assert reindexed(tenant).units == 0 and found(tenant, "vacuum") == []


@needs_data
@pytest.mark.long
def test_the_right_public_runbook_comes_first(home):
    json_lines("memory", "add", "--tenant", "k", DATA / "runbooks")
    (result,) = json_lines("exam", "--tenant", "k", "--cases", DATA / "cases" / "runbooks.csv")
    assert list(result["arms"]) == ["bm25", "vectors", "hybrid"]
    assert result["arms"]["hybrid"]["ac_at_1"]["value"] >= 0.9
    assert result["arms"]["hybrid"]["ac_at_3"]["value"] >= 0.97
