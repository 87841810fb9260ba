"""The texts that a tenant has added, scrubbed and kept, so that the index can be rebuilt without their folders."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from resources.config.clock import parse_time
from resources.config.errors import InputError
from resources.lake.partition import KNOWLEDGE
from resources.lake.reader import Reader
from resources.lake.scratch import scratch_folder
from resources.lake.scrubbing import SCRUBBED, SECRETS, scrub_column
from resources.lake.tenant import Tenant
from resources.sources import git
from resources.sources.reading import files_under
from resources.sources.text_file import naming, open_text

PROSE = (".md", ".markdown", ".mdx", ".txt", ".rst", ".wiki", ".wikitext")
CODE = (".yaml", ".yml", ".json", ".sh", ".py", ".sql")
SUFFIXES = (*PROSE, *CODE, ".log", ".jsonl")
MAX_FILE = 2 << 20
MAX_FILES = 200_000
# The origin of confirmed incidents, which have no folder, and their dataset.
OWN, OWN_DATASET = "ontoscope", "incident_documents"
# Each added path is stored under a name like this.
STORED = "shelf-*"


class Text(BaseModel, frozen=True):
    source_id: str
    text: str
    commit: str | None = None
    committed: datetime | None = None


class DocumentSet(BaseModel, frozen=True):
    origin: str
    encoding: str = "utf-8"
    texts: list[Text]
    # The files that could not be read, each with why.
    skipped: list[str] = []
    # Why the path could not be read the last time.
    problem: str = ""


def document_sets(reader: Reader) -> list[DocumentSet]:
    paths = [path for name in (STORED, OWN_DATASET) for _, path in reader.matching(name, KNOWLEDGE).values()]
    # An earlier release kept the confirmed incidents among the added folders. Their own dataset takes its place.
    by_origin = {each.origin: each for each in (DocumentSet.model_validate_json(path.read_bytes()) for path in paths)}
    return list(by_origin.values())


def add(tenant: Tenant, path: Path, encoding: str = "utf-8") -> DocumentSet:
    """Replaces whatever was added from that path before."""
    with scratch_folder(tenant.home) as scratch:
        folder = path
        if (path / "HEAD").is_file() and (path / "objects").is_dir():
            git.run(path, ["clone", "--quiet", "--shared", ".", str(folder := scratch / "checkout")])
        document_set = _read(folder, str(path.resolve()), encoding)
    if not document_set.texts:
        raise InputError(
            document_set.skipped[0]
            if document_set.skipped
            else f"{path} has no files of the types {' '.join(SUFFIXES)}"
        )
    put(tenant, document_set)
    return document_set


def reread(tenant: Tenant) -> None:
    """Reads each path again. One that cannot be read keeps what it had."""
    for known in (each for each in document_sets(tenant) if each.origin != OWN):
        try:
            add(tenant, Path(known.origin), known.encoding)
        except InputError as error:
            put(tenant, known.model_copy(update={"problem": f"{error}, so its last copy is used"}))


def put(tenant: Tenant, document_set: DocumentSet) -> None:
    text = scrubbed(document_set).model_dump_json()
    tenant.knowledge.publish_text(_dataset(document_set.origin), text, ".json", len(document_set.texts))


def scrubbed(document_set: DocumentSet) -> DocumentSet:
    # A key keeps its lines, so that those below keep their numbers.
    whole = [
        re.sub(SECRETS[0], lambda key: SCRUBBED + "\n" * key[0].count("\n"), each.text) for each in document_set.texts
    ]
    clean = scrub_column(pl.Series(whole, dtype=pl.String))
    texts = [each.model_copy(update={"text": text}) for each, text in zip(document_set.texts, clean, strict=True)]
    return document_set.model_copy(update={"texts": texts})


def remove(tenant: Tenant, path: Path) -> None:
    if not tenant.knowledge.file(dataset := _dataset(str(path.resolve()))):
        added = ", ".join(each.origin for each in document_sets(tenant) if each.origin != OWN) or "nothing"
        raise InputError(f"{path} was not added; {tenant.name} has {added}")
    tenant.knowledge.forget(dataset)


def folder_id(origin: str) -> str:
    """Stands for an added path in a link or a file's name."""
    return hashlib.sha256(origin.encode()).hexdigest()[:12]


def _dataset(origin: str) -> str:
    return STORED.replace("*", folder_id(origin))


def _read(path: Path, origin: str, encoding: str) -> DocumentSet:
    files, root = files_under(path, SUFFIXES), path if path.is_dir() else path.parent
    if len(files) > MAX_FILES:
        raise InputError(f"{path} has over {MAX_FILES:,} files; add its folders one by one")
    commits, texts, skipped = git.last_commits(root), list[Text](), []
    for file in files:
        name = file.relative_to(root).as_posix()
        commit, committed = commits.get(name, (None, None))
        try:
            # A repository could otherwise have any file on this machine indexed.
            if file != path and not file.resolve().is_relative_to(root.resolve()):
                raise InputError(f"{file} is a link that leaves the folder")
            about = {"commit": commit, "committed": committed and parse_time(committed)}
            texts += [Text.model_validate({**each, **about}) for each in _texts(file, name, encoding)]
        except InputError as error:
            skipped.append(str(error))
    return DocumentSet(origin=origin, encoding=encoding, texts=texts, skipped=skipped)


def _texts(file: Path, name: str, encoding: str) -> Sequence[dict[str, str]]:
    limit = MAX_FILE * (100 if (tickets := name.lower().endswith((".jsonl", ".jsonl.gz"))) else 1)
    with naming(file, encoding), open_text(file, encoding) as stream:
        text = stream.read(limit + 1)
    if len(text) > limit or "\0" in text:
        raise InputError(f"{file} is not text" if "\0" in text else f"{file} is over {limit >> 20} MiB; split it")
    return list(_tickets(file, name, text)) if tickets else [{"source_id": name, "text": text}]


def _tickets(file: Path, name: str, text: str) -> Iterator[dict[str, str]]:
    """Each becomes Markdown, with its other fields as front matter."""
    for number, line in ((number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()):
        try:
            row = dict(json.loads(line))
            body, fix = str(row.pop("body", None) or row.pop("description", "")), row.pop("resolution", None)
            front = json.dumps({"type": "ticket", **row, "title": row["title"]})
        except (ValueError, TypeError, KeyError):
            raise InputError(f"{file}, line {number}: a ticket is a JSON object with a title") from None
        whole = f"---\n{front}\n---\n{body}\n" + (f"\n## Resolution\n\n{fix}\n" if fix else "")
        yield {"source_id": f"{name}#{row.get('id', number)}", "text": whole.encode(errors="replace").decode()}
