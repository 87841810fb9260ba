"""Filtered hybrid searches of 100,000 units: sections of the public runbooks, dealt into documents of ten."""

import os
import random
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from observability_assets.knowledge import documents
from observability_assets.knowledge.chunking import blocks_of, units_of
from observability_assets.knowledge.query import Query
from observability_assets.knowledge.search import open_memory
from resources.lake.home import open_home
from resources.lake.tenant import open_lake
from resources.llm.embedder import open_embedder
from tests.commands import DATA
from tests.knowledge import MODEL, page, reindexed
from tests.services.stack import postgres

DOCUMENTS, SECTIONS, SERVICES, SEARCHES = 10_100, 10, 50, 500
# These name no service, so every filter keeps them.
GENERAL_SHARE = 0.1


def texts(draw):
    pages = (path.read_text().split("---", 2)[-1] for path in sorted((DATA / "runbooks").rglob("*.md")))
    sections = [
        unit.text
        for text in pages
        for unit in units_of(blocks_of(text))
        if len(list(units_of(blocks_of(unit.text)))) == 1
    ]
    for number in range(DOCUMENTS):
        body = "".join(f"## Part {n}\n\n{text}\n\n" for n, text in enumerate(draw.sample(sections, SECTIONS)))
        service = None if draw.random() < GENERAL_SHARE else f"s{number % SERVICES}"
        yield documents.Text(source_id=f"{number}.md", text=page(body, service=service, environment="production"))


def measure(tenant, draw):
    queries, took = pl.read_csv(DATA / "cases" / "runbooks.csv")["query"].to_list(), []
    began = time.perf_counter()
    with open_memory(tenant) as memory:
        assert memory.search(Query(queries[0], service=["s0"])).method == "hybrid"
        opening = time.perf_counter() - began
        for _ in range(SEARCHES):
            began = time.perf_counter()
            assert memory.search(Query(draw.choice(queries), service=[f"s{draw.randrange(SERVICES)}"])).hits
            took.append(1000 * (time.perf_counter() - began))
    median, tail = np.percentile(took, [50, 99])
    return f"median {median:.0f} ms, 99th percentile {tail:.0f} ms; opening took {opening:.1f} s"


if __name__ == "__main__":
    open_embedder(MODEL, download=True)
    with tempfile.TemporaryDirectory() as folder, open_lake(open_home(Path(folder))) as lake:
        tenant, began = lake.tenant_to_fill("bench"), time.perf_counter()
        documents.put(tenant, documents.DocumentSet(origin="benchmark", texts=list(texts(random.Random(0)))))
        built = reindexed(tenant)
        print(f"{built.units:,} units, {built.embedded:,} embedded, in {time.perf_counter() - began:.0f} s", flush=True)
        print("DuckDB:", measure(tenant, random.Random(0)), flush=True)
        with postgres() as os.environ["MEMORY_URL"]:
            tenant.home.settings_file.write_text('memory.postgres_env = "MEMORY_URL"')
            tenant = replace(tenant, home=open_home(Path(folder)))
            print("PostgreSQL:", measure(tenant, random.Random(0)))
