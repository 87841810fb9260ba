"""Secrets are scrubbed, and people become pseudonyms, before any text is stored."""

import hmac
import re
import secrets
from collections.abc import Iterable

import polars as pl
from filelock import FileLock

from resources.files import draft_in, promote
from resources.lake import Tenant

SCRUBBED = "[secret]"
# Where a pattern has a group, that part is kept.
SECRETS = (
    r"()(?s:-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$))",
    r"()\b(?:A[KS]IA[0-9A-Z]{16}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}|xox[a-z]-[\w-]{10,}"
    r"|sk[-_][\w-]{20,}|AIza[\w-]{35}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
    r"(hooks\.slack\.com/services/)[\w/]+",
    r"(://[^\s/:@]+:)[^\s/@]+(@)",
    r"(?i)(\b(?:bearer|authorization\W+basic) )[\w.~+/=-]{8,}",
    r"""(?i)((?:password|passwd|pwd|secret|token|(?:api|access|private)[_ -]?key)["']? ?[=:] ?["']?)[^\s"',;&]{6,}""",
    r"(?i)(\bpassword is )\S*[\d_!#$%]\S*",
)
# Cheap to look for, and every secret has one of these in it.
_HINT = (
    r"(?i)-----B|A[KS]IA|gh[pousr]_|_pat_|glpat|xox|sk[-_]|AIza|eyJ|hooks\.|@|bearer|basic|pass|pwd|secret|token|key"
)
TEXT_COLUMNS = ("message", "summary", "title", "labels", "raw")
_EMAIL = r"[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}\b"
_MENTION = r"(?:^|[\s(<])@[\w][\w.-]*\w|<[\w-]{3,}> "
_NOT_PEOPLE = {"here", "channel", "everyone", "all", "n/a", "none", "unknown", "the", "team", "and"}


def without_secrets(chunk: pl.DataFrame) -> pl.DataFrame:
    # A URL may end up in a span's name, or among a metric's labels.
    for name in (name for name in (*TEXT_COLUMNS, "operation", "metric") if name in chunk):
        suspect = chunk[name].str.contains(_HINT).arg_true()
        text = chunk[name].gather(suspect)
        for pattern in SECRETS:
            text = text.str.replace_all(pattern, "${1}" + SCRUBBED + "${2}")
        chunk = chunk.with_columns(chunk[name].clone().scatter(suspect, text))
    return chunk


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
    known = pseudonyms(sorted({*found(_EMAIL), *(n for n in names if len(n) > 2 and n.lower() not in _NOT_PEOPLE)}))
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
    path = tenant.home.path / "keys" / f"{tenant.name}.key"
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with FileLock(path.parent / ".lock"):
        if not path.exists():
            draft = draft_in(path.parent)
            draft.write_text(secrets.token_hex(32), encoding="ascii")
            promote(draft, path)
    return path.read_bytes()
