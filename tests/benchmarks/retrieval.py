"""Tunes the memory on a random half of some alerts, and scores it on the other half."""

import argparse
import random
import re
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml

from observability_assets.knowledge import documents
from observability_assets.knowledge.adapting import adapter, pairs
from observability_assets.knowledge.adapting.rule_files import read_rules
from observability_assets.knowledge.query import Query
from observability_assets.knowledge.search import open_memory
from resources.lake.home import open_home
from resources.lake.tenant import open_lake
from resources.llm.embedder import open_embedder
from tests.building import refresh
from tests.commands import DATA
from tests.knowledge import MODEL, reindexed

# A language model wrote these runbooks and alerts, for a company that does not exist, without seeing any code.
SIMULATED = Path(__file__).with_name("simulated_runbooks.tar.xz")
OFF_TOPIC = ("how to bake sourdough bread", "who won the football cup", "my cat is sick", "best hiking trails")


def simulated(folder):
    """A query is only what an alert says, without its name, labels or expression."""
    with tarfile.open(SIMULATED) as archive:
        archive.extractall(folder, filter="data")
    links = {each.rule: each.link for each in read_rules(folder / "rules.yml")}
    rules = [rule for group in yaml.safe_load((folder / "rules.yml").read_text())["groups"] for rule in group["rules"]]
    texts = ["{summary}. {description}".format_map({"description": "", **each["annotations"]}) for each in rules]
    said = zip((re.sub(r"\{\{.*?\}\}", "", each) for each in texts), rules, strict=True)
    return folder / "docs", [pairs.Pair(query=text, link=links[rule["alert"]]) for text, rule in said]


def public(folder):
    return DATA / "runbooks", pairs.read_pairs(DATA / "cases" / "runbooks.csv")


def places(tenant, asked):
    """Of each right document, with each search's milliseconds, and how many queries on other subjects got a hit."""
    found, took = [], []
    with open_memory(tenant) as memory:
        for each in asked:
            began, hits = time.perf_counter(), memory.search(Query(each.query, top=10)).hits
            took.append(1000 * (time.perf_counter() - began))
            links = pairs.Links(hit.source_id for hit in hits)
            found.append(
                next((n for n, hit in enumerate(hits, 1) if hit.source_id == links.resolve(each.link)), np.inf)
            )
        return np.array(found), took, sum(bool(memory.search(Query(text)).hits) for text in OFF_TOPIC)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runbooks", choices=["simulated", "public"])
    parser.add_argument("--splits", type=int, default=5)
    options = parser.parse_args()
    open_embedder(MODEL, download=True)
    print("| Split | First | Top three | Promoted | Off-topic hits | Median search | Tuning |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch, open_lake(open_home(Path(scratch) / "home")) as lake:
        folder, alerts = {"simulated": simulated, "public": public}[options.runbooks](Path(scratch))
        documents.add(tenant := lake.tenant_to_fill("bench"), folder)
        reindexed(tenant)
        untuned, untuned_took, untuned_strays = places(tenant, alerts)
        for split in range(options.splits):
            order = random.Random(split).sample(range(len(alerts)), len(alerts))
            taught, asked = order[: len(order) // 2], order[len(order) // 2 :]
            tenant.undated.forget(adapter.DATASET)
            pairs.add(tenant, [alerts[n] for n in taught], replace=True)
            began = time.perf_counter()
            refresh(tenant, adapter.DATASET)
            seconds = time.perf_counter() - began
            tuned, took, strays = places(tenant, [alerts[n] for n in asked])
            cells = [f"{np.mean(untuned[asked] <= top):.1%} → {np.mean(tuned <= top):.1%}" for top in (1, 3)]
            cells += [str(bool(adapter.Tuned.model_validate_json(tenant.file(adapter.DATASET).read_bytes()).versions))]
            cells += [f"{untuned_strays} → {strays}", f"{np.median(untuned_took):.0f} → {np.median(took):.0f} ms"]
            print(f"| {split} | {' | '.join(cells)} | {seconds:.0f} s |", flush=True)
