"""Made-up documents, shelved and indexed."""

import json

from observability_assets.knowledge import documents, index
from observability_assets.knowledge.query import Query
from observability_assets.knowledge.search import open_memory
from resources.config.settings import MemorySettings
from resources.llm.embedder import open_embedder
from tests.building import materialize, refresh

MODEL = MemorySettings().embedding_model
WORDS_ONLY = '[memory]\nembedding_model = ""\n'


def page(body, **front):
    return f"---\n{json.dumps(front, default=str)}\n---\n{body}\n" if front else body


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def indexed(tenant, files):
    if model := tenant.home.settings.memory.embedding_model:
        open_embedder(model, download=True)
    documents.add(tenant, write(tenant.home.path.parent / f"{tenant.name}-documents", files))
    return reindexed(tenant)


def reindexed(tenant):
    refresh(tenant, "incident_documents")
    materialize(tenant, index.DATASET, rebuild=True)
    return index.current(tenant)


def search(tenant, text, **filters):
    with open_memory(tenant) as memory:
        return memory.search(Query(text, **filters))


def found(tenant, text, **filters):
    return [hit.source_id for hit in search(tenant, text, **filters).hits]
