"""The extraction ladder: which components a line is about, by the surest means that finds any."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from rapidfuzz import fuzz, process

from observability_assets.identity.directory import Directory, Entity
from observability_assets.identity.mentions import MAX_WORDS, folded, is_common, mentions
from observability_assets.identity.pods import service_of
from resources.config.settings import TenantSettings

CONFIDENCE = {"pattern": 0.95, "catalogue": 0.9, "fuzzy": 0.7, "identity": 0.6, "correlation": 0.3, "model": 0.3}
# Measured by tests/benchmarks/fuzzy_threshold.py. A shorter word is too near too many others.
FUZZY_THRESHOLD = 92
MIN_FUZZY = 7
CORRELATION_WINDOW = timedelta(minutes=10)
MAX_LINKS = 20
WORD = re.compile(r"\w(?:[\w.-]*\w)?(?::\d{1,5}\b)?")
TICKET = re.compile(r"\bT\d{4,}\b|\b(?!(?:UTF|SHA|ISO|RFC|TLS)-)[A-Z]{2,10}-\d+\b|\bgerrit:\d+")


@dataclass(frozen=True)
class Line:
    at: datetime
    text: str
    # What the source gave as its component.
    named: str | None = None
    # Whatever else it shares with other lines, such as a thread or a commit.
    keys: tuple[str, ...] = ()
    # Whether it reads as being about whatever is going wrong just then.
    topical: bool = False
    # Further words to try if the text names nothing.
    hints: Sequence[str] = ()
    # Its link may put the blame on a component, so a name that is a common word must be used as a name.
    is_change: bool = False


@dataclass(frozen=True)
class Link:
    entities: tuple[Entity, ...] = ()
    rung: str | None = None
    # A named component that nothing known answers to. It is not made into one.
    refused: str | None = None


class Ladder:
    """Give it lines in the order in which they became known: a line is linked only by what was known by then."""

    def __init__(
        self,
        directory: Directory,
        settings: TenantSettings,
        seen: Iterable[tuple[Entity, datetime]] = (),
        trouble: Sequence[tuple[Entity, datetime]] = (),
    ) -> None:
        self._directory, self._settings, self._trouble = directory, settings, trouble
        self._seen = {
            entity.name: (entity, since) for entity, since in sorted(seen, key=lambda each: each[1], reverse=True)
        }
        self._by_key: dict[str, tuple[Entity, ...]] = {}

    def link(self, line: Line) -> Link:
        keys = (*line.keys, *TICKET.findall(line.text))
        rung, entities = next(((rung, found) for rung, found in self._rungs(line, keys) if found), (None, []))
        unique = tuple(dict.fromkeys(entities))[:MAX_LINKS]
        if rung in ("pattern", "catalogue", "fuzzy"):
            self._by_key |= dict.fromkeys(keys, unique)
        known = not line.named or any(found for _, found in self._by_name([line.named], line.at, field=True))
        return Link(unique, rung, None if known else line.named)

    def services_at(self, at: datetime) -> list[Entity]:
        known = (self._known(name, at) for name in (*self._directory.services, *self._seen))
        return sorted({entity for entity in known if entity and entity.kind == "service"})

    def _rungs(self, line: Line, keys: Sequence[str]) -> Iterable[tuple[str, list[Entity]]]:
        words = self._words(line)
        named, told = (
            self._by_name([line.named] if line.named else [], line.at, True),
            self._by_name(words, line.at, False),
        )
        # Hosts in the text say where the named service is in trouble, so they are kept beside it.
        yield from ((rung, found + told[0][1] if found else []) for rung, found in named)
        yield from told
        yield from self._by_name(line.hints, line.at, False)[:2]
        yield "identity", [entity for key in keys for entity in self._by_key.get(key, ())]
        troubled = {entity for entity, since in self._trouble if timedelta() <= line.at - since <= CORRELATION_WINDOW}
        yield "correlation", list(troubled) if line.topical and len(troubled) == 1 else []

    def _words(self, line: Line) -> list[str]:
        words = WORD.findall(line.text)
        if not line.is_change:
            return words + [each for each in self._directory.phrases if each in line.text.casefold()]
        named = [name for key in mentions(line.text, self._spellings) for name in self._spellings[key]]
        # Of two names that differ only in case or hyphens, the one that is written is meant.
        written = {folded(word): word for word in words if word in named}
        others = [word for word in words if folded(word) not in self._spellings and not is_common(word)]
        long = [
            each for each in self._directory.phrases if each.count(" ") >= MAX_WORDS and each in line.text.casefold()
        ]
        return [*others, *long, *(written.get(folded(name), name) for name in named)]

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        """Every name and alias, by its folded form."""
        listed = (name for each in self._directory.listings for name in (each.name, *each.other_names))
        spellings = defaultdict(list)
        for name in sorted({*listed, *self._seen}):
            spellings[folded(name)].append(name)
        return dict(spellings)

    def _by_name(self, names: Sequence[str], at: datetime, field: bool) -> list[tuple[str, list[Entity]]]:
        patterned = [entity for name in names for entity in self._by_pattern(name, at, field)]
        listed = [entity for name in names if (entity := self._known(name, at))]
        near = [] if patterned or listed else [entity for name in names if (entity := self._near(name, at))]
        return [("pattern", patterned + listed if patterned else []), ("catalogue", listed), ("fuzzy", near)]

    def _by_pattern(self, name: str, at: datetime, field: bool) -> list[Entity]:
        naming = self._directory.naming
        if host := naming.host(name) or (naming.address(name) if field and not self._known(name, at) else None):
            family = self._directory.listed(host.family, at) if host.family else None
            return [self._directory.host(host), *filter(None, [family])]
        service = self._known(owner, at) if (owner := service_of(name, self._settings)) != name else None
        return [service] if service else []

    def _known(self, name: str, at: datetime) -> Entity | None:
        entity, since = self._seen.get(name, (None, at))
        return self._directory.listed(name, at) or (entity if since <= at else None)

    def _near(self, name: str, at: datetime) -> Entity | None:
        nearest = near_name(name, self._directory.services, FUZZY_THRESHOLD)
        return self._directory.listed(nearest, at) if nearest else None


def near_name(word: str, names: Sequence[str], threshold: float) -> str | None:
    """Never one that differs in its digits: shard 11 is not a misspelling of shard 12."""
    if len(word) < MIN_FUZZY:
        return None
    best = process.extractOne(word, names, scorer=fuzz.ratio, processor=str.casefold, score_cutoff=threshold)
    return best[0] if best and re.findall(r"\d+", word) == re.findall(r"\d+", best[0]) else None
