"""Builds a tenant's knowledge index from its documents."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from observability_assets.datasets.formats import Parquet
from observability_assets.datasets.inputs import Inputs
from observability_assets.knowledge.accounts import first_accounts
from observability_assets.knowledge.checks import Quality, quality_of
from observability_assets.knowledge.document import Document, Unit, folded
from observability_assets.knowledge.documents import document_sets
from observability_assets.knowledge.fields import TenantContext
from observability_assets.knowledge.glossary import spaced
from observability_assets.knowledge.parsing import parse
from observability_assets.knowledge.terms import postings
from resources.config.errors import InputError
from resources.lake.partition import KNOWLEDGE
from resources.lake.reader import Reader
from resources.llm.embedder import Embedder, NoEmbedder, open_embedder

DATASET = "knowledge_index"
TABLES = ("documents", "units", "postings", "vectors")
FACETS = ("source_type", "service", "alert_rule", "severity", "environment", "category", "period", "region")
_TEXTS = pl.List(pl.String)
_DOCUMENTS = pl.Schema(
    {"account": pl.Int64(), "name": pl.String(), "document": pl.String(), "known_at": pl.Float64()}
    | dict.fromkeys(FACETS, _TEXTS)
)
_UNITS = pl.Schema(
    {"doc": pl.UInt32(), "first_line": pl.Int32(), "last_line": pl.Int32(), "path": pl.String(), "text": pl.String()}
)
# A command that builds the index in its own process hears of each unit embedded, and how many there are.
on_embedded: ContextVar[Callable[[int], None]] = ContextVar("on_embedded", default=lambda total: None)


class Index(BaseModel, frozen=True):
    """Names the tables of one build, so that a reader never mixes two."""

    files: dict[str, str]
    documents: int
    units: int
    # The weights that made the vectors, or why there are none.
    embedder: str | None
    no_vectors: str | None
    embedded: int
    skipped: list[str]
    quality: Quality

    def path(self, reader: Reader, table: str) -> Path:
        return reader.fetch(self.files[table], KNOWLEDGE)


def current(reader: Reader) -> Index | None:
    path = reader.file(DATASET, KNOWLEDGE)
    return Index.model_validate_json(path.read_bytes()) if path else None


def required(reader: Reader) -> Index:
    if not (built := current(reader)):
        raise InputError(f"{reader.name} has no knowledge yet; add some with `ontoscope memory add`")
    return built


def build(inputs: Inputs) -> Index:
    context, skipped = TenantContext(inputs), list[str]()
    parsed = _parsed(context, skipped)
    found = [document for document, _ in parsed]
    rows = [_row(each, account) for each, account in zip(found, first_accounts(found), strict=True)]
    documents = pl.DataFrame(rows, _DOCUMENTS).with_row_index("doc")
    pieces = [{"doc": number, **vars(unit)} for number, (_, own) in enumerate(parsed) for unit in own]
    units = pl.DataFrame(pieces, _UNITS).with_row_index("unit").cast({"unit": pl.Int32})
    tables = {"documents": documents, "units": units, "postings": postings(documents, units, context.glossary)}
    embedder, no_vectors, embedded = None, None, 0
    try:
        embedder = open_embedder(inputs.home_settings.memory.embedding_model)
        if len(units):
            tables["vectors"], embedded = _vectors(inputs, embedder, documents, units)
    except NoEmbedder as why:
        no_vectors = str(why)
        # They spare the next build with an embedder its work.
        inputs.kept.add("vectors")
    return Index(
        files={name: inputs.write(name, Parquet(table.schema), [table]) for name, table in tables.items()},
        documents=len(documents),
        units=len(units),
        embedder=embedder.identity if embedder else None,
        no_vectors=no_vectors,
        embedded=embedded,
        skipped=skipped,
        quality=quality_of(found, units, context),
    )


def _parsed(context: TenantContext, skipped: list[str]) -> list[tuple[Document, list[Unit]]]:
    """A file that was added from two places counts once."""
    parsed = {}
    for document_set in document_sets(context.reader):
        skipped += filter(None, [document_set.problem, *document_set.skipped])
        for text in document_set.texts:
            try:
                parsed[text.source_id, text.text] = parse(text, document_set.origin, context)
            except InputError as error:
                skipped.append(f"{text.source_id}: {error}")
    namesakes = defaultdict(list)
    for document, _ in parsed.values():
        namesakes[document.source_id].append(document)
    ordered = (parsed[key] for key in sorted(parsed))
    return [(_told_apart(document, namesakes[document.source_id]), units) for document, units in ordered]


def _told_apart(document: Document, namesakes: list[Document]) -> Document:
    """By as little of the end of its folder as no other has."""

    def folder(each: Document) -> tuple[str, ...]:
        # A file that was added alone is its own origin.
        return Path(each.origin.removesuffix("/" + each.source_id.partition("#")[0])).parts[1:]

    own, others = folder(document), [folder(each) for each in namesakes if each.origin != document.origin]
    if not others:
        return document
    depth = next((n for n in range(1, len(own)) if all(each[-n:] != own[-n:] for each in others)), len(own))
    return document.model_copy(update={"folder": "/".join(own[-depth:])})


def _row(document: Document, account: int) -> dict[str, object]:
    values = {**vars(document), "source_type": [document.source_type]}
    stem = re.sub(r"\.\w+$", "", document.source_id)
    # A title that repeats the file's name adds nothing.
    repeats = re.sub(r"[\W_]", "", stem).casefold().endswith(re.sub(r"[\W_]", "", document.title).casefold())
    rules = [rule for rule in document.alert_rule if rule not in stem]
    return {
        "account": account,
        "name": " ".join([stem, *rules] if repeats else [stem, document.title, *rules]),
        "document": document.model_dump_json(exclude_defaults=True),
        "known_at": document.known_at.timestamp() if document.known_at else 0,
        **{name: folded(values[name]) or None for name in FACETS},
    }


def _vectors(
    reader: Reader, embedder: Embedder, documents: pl.DataFrame, units: pl.DataFrame
) -> tuple[pl.DataFrame, int]:
    """Only what the last build did not embed is embedded. Returns how many that is."""
    names = [re.sub(r"[/_-]+", " ", spaced(name)) for name in documents["name"]]
    text = pl.format("{}. {}. {}", pl.lit(pl.Series(names)).gather("doc"), "path", "text")
    texts = units.select(text.str.replace_all(r"https?://\S+", "").str.slice(0, 2000)).to_series().to_list()
    keys = [hashlib.sha256(f"{embedder.identity} {each}".encode()).hexdigest()[:24] for each in texts]
    wanted = units.select("unit", "doc", key=pl.Series(keys))
    known = (
        [pl.read_parquet(last, columns=["key", "vector"]).join(wanted, on="key", how="semi")]
        if (last := reader.file("vectors", KNOWLEDGE))
        else []
    )
    done = {key for table in known for key in table["key"]}
    new = {key: each for key, each in zip(keys, texts, strict=True) if key not in done}
    if new:
        vectors = embedder.embed(list(new.values()), lambda: on_embedded.get()(len(new)))
        known.append(pl.DataFrame({"key": list(new), "vector": vectors}))
    return wanted.join(pl.concat(filter(len, known)).unique("key"), on="key", maintain_order="left"), len(new)


def source_ids(reader: Reader, built: Index) -> pl.Series:
    """By each document's number."""
    stored = pl.read_parquet(built.path(reader, "documents"), columns=["document"], glob=False)
    return stored["document"].str.json_path_match("$.source_id")


def documents_named(reader: Reader, *source_ids: str) -> list[Document]:
    if not (built := current(reader)):
        return []
    stored = pl.scan_parquet(built.path(reader, "documents"), glob=False).select("document")
    named = stored.filter(pl.col("document").str.json_path_match("$.source_id").is_in(source_ids))
    return [Document.model_validate_json(each) for each in named.collect()["document"]]
