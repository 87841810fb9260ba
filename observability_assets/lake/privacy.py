"""Secrets are scrubbed, and people become pseudonyms, before any text is stored."""

import hmac
import re
import secrets
from collections.abc import Iterable

import polars as pl

from observability_assets.lake.distinct import by_value
from resources.lake.scrubbing import EMAIL, scrub_column
from resources.lake.tenant import Tenant

TEXT_COLUMNS = ("message", "summary", "title", "labels", "raw")
_MENTION = r"(?:^|[\s(<])@[\w][\w.-]*\w|<[\w-]{3,}> "
_NOT_PEOPLE = {"here", "channel", "everyone", "all", "n/a", "none", "unknown", "the", "team", "and"}


def without_secrets(chunk: pl.DataFrame) -> pl.DataFrame:
    # A URL may end up in a span's name, or among a metric's labels.
    names = (by_value(chunk[name], scrub_column) for name in ("operation", "metric") if name in chunk)
    texts = (scrub_column(chunk[name]) for name in (*TEXT_COLUMNS, "status_message") if name in chunk)
    return chunk.with_columns(*names, *texts)


def without_people(chunk: pl.DataFrame, tenant: Tenant) -> pl.DataFrame:
    """People are the authors, the names in the column `people`, whoever is mentioned, and those in the settings."""
    key, texts = _key(tenant), [name for name in TEXT_COLUMNS if name in chunk]

    def pseudonyms(names: Iterable[str]) -> dict[str, str]:
        return {name: "person-" + hmac.new(key, name.lower().encode(), "sha256").hexdigest()[:10] for name in names}

    def found(pattern: str) -> set[str]:
        return {each for name in texts for each in chunk[name].str.extract_all(pattern).explode().drop_nulls().unique()}

    authors = set(chunk["author"].str.strip_chars().drop_nulls()) - {""} if "author" in chunk else set()
    listed = ",".join(chunk["people"].drop_nulls().unique()) if "people" in chunk else ""
    names = {
        *authors,
        *tenant.settings.people,
        *map(str.strip, listed.split(",")),
        *(m.strip(" \t\n(<>@") for m in found(_MENTION)),
    }
    # Longest first, so that a full name or an address goes before the names within it.
    known = pseudonyms(sorted({*found(EMAIL), *(n for n in names if len(n) > 2 and n.lower() not in _NOT_PEOPLE)}))
    everything = "\n".join(chunk[name].str.join("\n").item() for name in texts).lower()
    for name in sorted((name for name in known if name.lower() in everything), key=len, reverse=True):
        whole = rf"(?i)(^|[^\w.-]){re.escape(name)}\b($|[^-])".replace(r"\ ", " ")
        # Twice, because two of the name in a row share the character between them.
        for _ in range(2):
            chunk = chunk.with_columns(pl.col(texts).str.replace_all(whole, "${1}" + known[name] + "${2}"))
    if "author" in chunk:
        chunk = chunk.with_columns(pl.col("author").str.strip_chars().replace(pseudonyms(authors)))
    # A row that could not be split may name anybody, and its source file still has it.
    return chunk.with_columns(raw=pl.when(pl.col("raw").is_not_null()).then(pl.lit("")))


def _key(tenant: Tenant) -> bytes:
    store = tenant.home.store
    (folder := store.root / "keys").mkdir(mode=0o700, exist_ok=True)
    with store.locked(folder / ".lock"):
        if not (key := store.read(path := folder / f"{tenant.name}.key")):
            store.write(path, (key := secrets.token_hex(32).encode()).decode())
    return key
