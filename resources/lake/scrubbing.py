"""What a secret looks like. Nothing of the kind is stored, logged or sent to a model."""

import os
import re

import polars as pl

SCRUBBED = "[secret]"
_SECRET_KEY = r"password|passwd|pwd|secret|token|(?:api|access|private)[_ .-]?key"
MIN_SECRET = 6
# Where a pattern has a group, that part is kept.
SECRETS = (
    r"()(?s:-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$))",
    r"()\b(?:A[KS]IA[0-9A-Z]{16}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}|xox[a-z]-[\w-]{10,}"
    r"|sk[-_][\w-]{20,}|AIza[\w-]{35}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
    r"(hooks\.slack\.com/services/)[\w/]+",
    r"(://[^\s/:@]+:)[^\s/@]+(@)",
    r"(?i)(\b(?:bearer|authorization\W+basic) )[\w.~+/=-]{8,}",
    rf"""(?i)((?:{_SECRET_KEY})["']? ?[=:] ?["']?)[^\s"',;&]{{{MIN_SECRET},}}""",
    r"(?i)(\bpassword is )\S*[\d_!#$%]\S*",
)
# Cheap to look for, and every secret has one of these in it.
_HINT = (
    r"(?i)-----B|A[KS]IA|gh[pousr]_|_pat_|glpat|xox|sk[-_]|AIza|eyJ|hooks\.|@|bearer|basic|pass|pwd|secret|token|key"
)
_CREDENTIAL = r"(?i)(cookie|authorization)$"
# A closer hint, for JSON, whose keys are full of the words above. In ASCII, or the search is a hundred times slower.
MAY_HOLD_SECRET = (
    r"(?-u)-----BEGIN|A[KS]IA|gh[pousr]_|_pat_|glpat-|xox[a-z]-|sk[-_][\w-]{20}|AIza|eyJ|hooks\.slack|://[!-.0-~]+@"
    rf"""|(?i:bearer |password is |authorization|(?:{_SECRET_KEY}|cookie)\\*["']?\s*[=:])"""
)
EMAIL = r"[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}\b"
# A server may quote its key in an error. A very short one is a placeholder, and would match ordinary words.
MIN_KEY = 8


def scrub_column(texts: pl.Series) -> pl.Series:
    if not len(suspect := texts.str.contains(_HINT).arg_true()):
        return texts
    found = texts.gather(suspect)
    for pattern in SECRETS:
        found = found.str.replace_all(pattern, "${1}" + SCRUBBED + "${2}")
    return texts.clone().scatter(suspect, found)


def scrub_values(keys: pl.Series, values: pl.Series) -> pl.Series:
    """An attribute's key may show that all of its value is a secret."""
    named = keys.str.contains(rf"(?i)(?:{_SECRET_KEY})$") & (values.str.len_bytes() >= MIN_SECRET)
    return scrub_column(values).set(named | keys.str.contains(_CREDENTIAL), SCRUBBED)


def scrub(text: str) -> str:
    """For text that leaves the lake. Log lines keep their e-mail addresses there, so those go too."""
    key = os.environ.get("LLM_API_KEY", "").strip()
    text = text.replace(key, SCRUBBED) if len(key) >= MIN_KEY else text
    text = text.encode(errors="replace").decode()
    # Polars takes longer to compile a pattern than to search one text.
    if not re.search(_HINT, text):
        return text
    return str(scrub_column(pl.Series([text])).str.replace_all(EMAIL, "[address]").item())
