"""Incident reports in wikitext or Markdown."""

import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from pathlib import Path

import mwparserfromhell

from resources.config.errors import InputError
from resources.sources.reading import Reading, ReadOptions, files_under
from resources.sources.records import Row, chunk_of
from resources.sources.text_file import read_text

_DATE = r"(\d{4})-(\d\d)-(\d\d)"
_CLOCK = r"(\d\d?):(\d\d)(?::\d\d)?"
_FIELD = re.compile(
    r"(?im)^[\s>|*_-]*(title|start|end|published|impact|coordinators?|authors?)[\s*_]*[:|][\s*_]*(.+?)[\s|]*$"
)
_ENTRY = re.compile(rf"[\s*#|~-]*(?:{_DATE}[T ])?{_CLOCK}\W*?\s(?:UTC\b)?[\s:|\u2013\u2014-]*(.+?)[\s|]*")
# A timeline names people mostly as those who do these things, or are called on.
_PEOPLE = re.compile(
    r"\b([\w-]+)(?= (?:responds|escalates|pages|becomes IC|starts (?:investigating|taking)|attempts)\b)"
    r"|\b(?:escalates to|pages) ([\w-]+)|\bhandled by ([\w-]+(?:,? [\w-]+){0,3})"
)
# A time that goes back this far is on the next day. Less is only an entry out of order.
MIDNIGHT_JUMP = timedelta(hours=6)


@dataclass(frozen=True)
class Document:
    fields: dict[str, str]
    # Plain text by lower-case heading, in order.
    sections: dict[str, str]


def read_wikitext(path: Path, options: ReadOptions) -> Iterator[Reading]:
    return _read(files_under(path, [".wiki", ".wikitext", ".txt"]), options, _wikitext)


def read_markdown(path: Path, options: ReadOptions) -> Iterator[Reading]:
    return _read(files_under(path, [".md", ".markdown"]), options, _markdown)


def _read(files: list[Path], options: ReadOptions, parse: Callable[[str], Document]) -> Iterator[Reading]:
    return (Reading(file, "reports", chunk_of(_numbered(file, options, parse))) for file in files)


def _numbered(file: Path, options: ReadOptions, parse: Callable[[str], Document]) -> Iterator[Row]:
    text = read_text(file, options.encoding)
    revision = {"report": file.name.split(".")[0], "revision": hashlib.sha256(text.encode()).hexdigest()[:12]}
    try:
        yield from ({**revision, **row, "line": number} for number, row in enumerate(_rows(parse(text)), 1))
    except ValueError as error:
        raise InputError(f"{file}: {error}") from None


def _wikitext(text: str) -> Document:
    code = mwparserfromhell.parse(text)
    cards = [template for template in code.filter_templates() if "scorecard" in str(template.name).lower()]
    fields = {str(each.name).strip(): each.value.strip_code().strip() for card in cards for each in card.params}
    for template in code.filter_templates(recursive=False):
        if template.name.strip().lower() in ("phabt", "phabricator", "gerrit") and template.params:
            prefix = "gerrit:" if "gerrit" in template.name.lower() else "T"
            code.replace(template, prefix + str(template.params[0]).removeprefix("T"))
    sections = {}
    for section in code.get_sections(levels=[2], include_lead=True):
        headings = section.filter_headings()
        sections[headings[0].title.strip().lower() if headings else ""] = str(section.strip_code())
    return Document(fields, sections)


def stated_fields(markdown: str) -> dict[str, str]:
    """From lines such as "Start: 2024-07-21 20:59"."""
    return {name.lower(): value.strip("\"'") for name, value in reversed(_FIELD.findall(markdown))}


def _markdown(text: str) -> Document:
    fields = stated_fields(text)
    if title := re.search(r"(?m)^# +(.+)", text):
        fields.setdefault("title", title[1].strip())
    lead, *rest = re.split(r"(?m)^## +(.+)$", re.sub(r"\*\*|`", "", text))
    return Document(
        fields, {"": lead} | {name.strip().lower(): body for name, body in zip(rest[::2], rest[1::2], strict=True)}
    )


def _rows(document: Document) -> Iterator[Row]:
    fields = {name: re.sub(r"[T ](\d):", r" 0\1:", value) for name, value in document.fields.items() if value}
    entries = list(_timeline(document, _first_moment(fields.get("start", ""))))
    if not (start := fields.get("start") or (entries and str(entries[0][0]))):
        raise ValueError("it has no start, and no timeline with a date; add a line such as 'start: 2024-07-21 20:59'")
    prose = "\n".join(body for heading, body in document.sections.items() if heading != "scorecard")
    named = [fields.get(name, "") for name in ("coordinators", "coordinator", "author", "authors")]
    named += re.findall(r"\((.*)\)", fields.get("responders-num", ""))
    named += [name for _, text in entries for found in _PEOPLE.findall(text) for name in " ".join(found).split()]
    about = {
        "time": start,
        "end_time": fields.get("end"),
        "known_at": fields.get("published"),
        "people": ",".join(named),
    }
    yield {**about, "title": fields.get("title"), "summary": fields.get("impact"), "message": prose.strip()}
    yield from ({**about, "entry_time": moment, "message": text} for moment, text in entries)


def _first_moment(text: str) -> datetime | None:
    found = re.match(rf"{_DATE}[T ]{_CLOCK}", text)
    return datetime.combine(date(*map(int, found.groups()[:3])), time(int(found[4]), int(found[5]))) if found else None


def _timeline(document: Document, start: datetime | None) -> Iterator[tuple[datetime, str]]:
    last = start
    for line in "\n".join(body for heading, body in document.sections.items() if "timeline" in heading).splitlines():
        entry = _ENTRY.fullmatch(line)
        if (day := re.match(rf"[^\d/]{{0,20}}{_DATE}", line)) and (entry or len(line) < 40):
            last = datetime.combine(date(*map(int, day.groups())), time())
        if entry and last:
            moment = datetime.combine(last.date(), time(int(entry[4]), int(entry[5])))
            last = moment + timedelta(days=last - moment > MIDNIGHT_JUMP)
            yield last, entry[6]
    # Some reports give the time of the first alert only under their own heading.
    if start and (fired := re.search(rf"[^.\n]*\bfired at {_CLOCK}", document.sections.get("detection", ""))):
        moment = datetime.combine(start.date(), time(int(fired[1]), int(fired[2])))
        yield moment + timedelta(days=start - moment > MIDNIGHT_JUMP), fired[0].strip()
