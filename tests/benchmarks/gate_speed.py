"""The SHACL gate against pyshacl on one delta of 50,000 triples, parsing included."""

import tempfile
import time
from pathlib import Path

from ontology.gate import by_pyshacl, shapes_text, violations
from resources.lake.home import open_home
from resources.lake.tenant import open_lake
from tests.building import refresh
from tests.telemetry import T0, at, land

CHANGES = 5500


def seconds(check):
    began = time.process_time()
    assert check() == []
    return time.process_time() - began


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, open_lake(open_home(Path(folder))) as lake:
        tenant = lake.tenant_to_fill("bench")
        about = {"kind": "deploy", "summary": "Deploy", "author": "robot"}
        land(
            tenant,
            changes=[{"time": at(n / 100), "component": f"h{n % 200}.example.org", **about} for n in range(CHANGES)],
        )
        refresh(tenant, "changes_facts")
        delta = tenant.file("changes_facts", T0).read_text()
    ours = min(seconds(lambda: violations(delta)) for _ in range(3))
    theirs = min(seconds(lambda: by_pyshacl(delta, shapes_text())) for _ in range(3))
    print(
        f"{delta.count(chr(10)):,} triples: gate {ours:.2f} s, pyshacl {theirs:.2f} s, {theirs / ours:.1f} times faster"
    )
