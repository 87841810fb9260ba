"""Filtered hybrid searches of 100,000 units: sections of the public runbooks, dealt into 10,000 documents.

With the argument `postgres`, it searches a PostgreSQL server of its own.
"""

import os
import random
import sys
import tempfile
import time
from contextlib import nullcontext
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from observability_assets.memory import index, shelves
from observability_assets.memory.chunking import blocks_of, units_of
from observability_assets.memory.query import Query
from observability_assets.memory.search import open_memory
from resources.embedder import open_embedder
from resources.home import open_home
from resources.lake import open_lake
from tests.commands import DATA
from tests.knowledge import MODEL, page
from tests.services.stack import postgres

DOCUMENTS, SECTIONS, SERVICES, SEARCHES = 10_000, 10, 50, 500
# These name no service, so every filter keeps them.
GENERAL_SHARE = 0.1


def documents(draw):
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
        yield shelves.Text(source_id=f"{number}.md", text=page(body, service=service, environment="production"))


def build(tenant, draw):
    embedder = open_embedder(MODEL, download=True)
    # A section is embedded once, without its document's name. That spares ten minutes and costs a search nothing.
    once = cache(embedder.vector)
    embedder.embed = lambda texts, _: np.stack([once(text.split(". ", 2)[-1]) for text in texts])
    shelves.put(tenant, shelves.Shelf(origin="benchmark", texts=list(documents(draw))))
    return index.build(tenant, reread=False)


if __name__ == "__main__":
    draw, on_postgres = random.Random(0), "postgres" in sys.argv
    queries = pl.read_csv(DATA / "cases" / "runbooks.csv")["query"].to_list()
    with (
        postgres() if on_postgres else nullcontext("") as os.environ["MEMORY_URL"],
        tempfile.TemporaryDirectory() as folder,
    ):
        (Path(folder) / "ontoscope.toml").write_text('memory.postgres_env = "MEMORY_URL"' * on_postgres)
        with open_lake(open_home(Path(folder))) as lake:
            built, took = build(tenant := lake.tenant_to_fill("bench"), draw), []
            began = time.perf_counter()
            with open_memory(tenant) as memory:
                assert memory.search(Query(queries[0], service=["s0"])).method == "hybrid"
                opening = time.perf_counter() - began
                for _ in range(SEARCHES):
                    began = time.perf_counter()
                    assert memory.search(Query(draw.choice(queries), service=[f"s{draw.randrange(SERVICES)}"])).hits
                    took.append(1000 * (time.perf_counter() - began))
    median, tail = np.percentile(took, [50, 99])
    print(f"{built.units:,} units: median {median:.0f} ms, 99th percentile {tail:.0f} ms; opening took {opening:.1f} s")
