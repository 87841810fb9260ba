"""From an added text to its document and units."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml
from pydantic import ValidationError

from observability_assets.knowledge.chunking import Block, blocks_of, templates_of, units_of
from observability_assets.knowledge.document import Document, Unit
from observability_assets.knowledge.documents import CODE, Text
from observability_assets.knowledge.fields import TenantContext, fields_of
from observability_assets.knowledge.runbook import Runbook
from resources.config.errors import InputError
from resources.lake.scrubbing import SCRUBBED
from resources.sources.reading import suffix
from resources.sources.reports import stated_fields

FIX = r"mitigat|remediat|resolution|solution|\bfix|recovery|workaround|what worked|处理|解决|恢复|修复"
AVOID = r"disproved|did not work|didn't work|无效"
MAX_STEPS = 12
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?\n)?---[ \t]*$", re.DOTALL | re.MULTILINE)
_FLAT_FIELD = re.compile(r"\A([\w -]+): *(.+)")


def parse(text: Text, origin: str, context: TenantContext) -> tuple[Document, list[Unit]]:
    """Raises an InputError if the text would mislead as it stands."""
    kind, runbook, front = suffix(Path(text.source_id)), None, dict[str, object]()
    whole = Block((), 1, text.text.rstrip().count("\n") + 1, text.text.strip("\n"), is_code=True)
    if kind == ".log":
        blocks = [Block((), 1, whole.last_line, templates_of(text.text))]
    elif kind in CODE:
        blocks, front = [whole], _mapping(text.text) if kind in (".yaml", ".yml") else {}
        runbook = _runbook(text.text, front)
        front = front if runbook else {}
    else:
        front, body = _front_matter(text.text)
        blocks = blocks_of(re.sub(r"(?m)^(={2,6}) *([^=\n]+?) *\1$", lambda m: f"{'#' * len(m[1])} {m[2]}", body))
        front = {**{k: v for k, v in stated_fields(body[:2000]).items() if k in ("start", "end", "published")}, **front}
    heading = next((block.headings[0] for block in blocks[:1] if block.headings), None)
    title = " ".join(str(front.get("title") or heading or Path(text.source_id).stem).split())
    avoid = _steps(blocks, AVOID)
    document = Document(
        **vars(fields_of(text, front, title, context)),
        source_id=text.source_id,
        origin=origin,
        commit=text.commit,
        title=title,
        fix=[step for step in _steps(blocks, FIX) if step not in avoid],
        avoid=avoid,
        runbook=runbook,
    )
    return document, list(units_of(blocks)) or [Unit(1, 1, "", title)]


def _front_matter(text: str) -> tuple[dict[str, object], str]:
    """The body keeps its line numbers."""
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text
    # A colon in a title breaks the YAML, and must not lose a line such as `environment: test`.
    entries = map(_entry, re.split(r"(?m)^(?=\w)", found[1] or ""))
    front = _mapping(found[1] or "") or {key: value for entry in entries for key, value in entry.items()}
    return (front, "\n" * found[0].count("\n") + text[found.end() :]) if front else ({}, text)


def _entry(text: str) -> dict[str, object]:
    return _mapping(text) or {_key(key): value.strip("\"'[] ") for key, value in _FLAT_FIELD.findall(text)}


def _mapping(text: str) -> dict[str, object]:
    try:
        # An alias can make a small file enormous.
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, yaml.CSafeLoader)):
            return {}
        loaded = yaml.load(text, yaml.CSafeLoader)
    except (yaml.YAMLError, ValueError):
        return {}
    return {_key(str(key)): value for key, value in loaded.items()} if isinstance(loaded, dict) else {}


def _key(name: str) -> str:
    return re.sub(r"[ -]", "_", name.lower())


def _runbook(text: str, content: Mapping[str, object]) -> Runbook | None:
    if not re.search(r"(?m)^steps:", text) or not re.search(r"\b(command|match|http):", text):
        return None
    if SCRUBBED in text:
        raise InputError("it is an executable runbook with a secret in it; pass secrets through the settings")
    if not content:
        raise InputError("it is not valid YAML without aliases; put quotes around each {{ value }}")
    try:
        return Runbook.model_validate({"steps": content.get("steps")})
    except ValidationError as error:
        first = error.errors()[0]
        where = " ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"]) or "steps"
        raise InputError(f"{where}: {first['msg'].removeprefix('Value error, ')}") from None


def _steps(blocks: Sequence[Block], heading: str) -> list[str]:
    """The title is not a section, although it may well hold such a word."""
    titled = len({block.headings[:1] for block in blocks if block.headings}) == 1 and any(
        b.headings[1:] for b in blocks
    )
    under = (block for block in blocks if re.search(heading, " ".join(block.headings[titled:]), re.IGNORECASE))
    steps = (re.sub(r"\A\s*([-*+]|\d+[.)])\s+", "", block.text).strip() for block in under)
    return [step for step in steps if not re.fullmatch(r"(?is)todo\W*|<[^>]*>", step)][:MAX_STEPS]
