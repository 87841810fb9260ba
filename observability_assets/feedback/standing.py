"""Where an incident stands with its people: who has it, what they concluded, and all that they did."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate

from pydantic import BaseModel, computed_field

from observability_assets.incidents import history
from observability_assets.incidents.history import HistoryEntry
from observability_assets.incidents.incident import Incident
from observability_assets.remediation import reviews
from observability_assets.remediation.card import Action, Notes, Review
from resources.lake.reader import Reader

# What `standing_of` reads.
STANDING = reviews.INPUTS
REASONS = {"cpu": "CPU", "process_down": "it was down", "change": "a change", "dependency": "something that it calls"}
# In place of an entry's id. A form drops a field that is blank.
NO_ENTRY = "none"


class Conclusion(BaseModel, frozen=True):
    action: Action
    by: str
    at: datetime
    # Null after a rejection.
    component: str | None
    reason: str | None
    explanation: str
    owner: str | None
    # What the card named.
    proposed: str | None
    # What people concluded on incidents that were merged in, if it contradicts this. A new conclusion settles it.
    conflicts: list["Conclusion"] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def headline(self) -> str:
        if not self.component:
            return f"{self.by} rejected {self.proposed} as the cause. No other is named yet."
        reason = REASONS.get(str(self.reason), str(self.reason).replace("_", " "))
        said = f"The cause was {self.component}{'' if self.reason == 'unknown' else f' ({reason})'}, says {self.by}."
        others = "; ".join(f"{each.component or f'not {each.proposed}'}, says {each.by}" for each in self.conflicts)
        return f"{said} That conflicts with what was concluded before a merge: {others}." if others else said

    def contradicts(self, cause: str) -> bool:
        return not _is_same(self.component, cause) if self.component else self.proposed == cause


class Event(BaseModel, frozen=True):
    """A line of an incident's history."""

    id: str
    at: datetime
    by: str
    action: str
    # It follows the person's name.
    summary: str
    text: str = ""
    notes: Notes = Notes()
    undone: bool = False
    can_undo: bool = False


@dataclass(frozen=True)
class Standing:
    acknowledged_by: str | None
    assignee: str | None
    # Those that are not undone, in order.
    verdicts: list[Review]
    conclusion: Conclusion | None
    events: list[Event]
    # The entries that gave the conclusion and the assignee. A form sends them back, to show what its reader saw.
    conclusion_id: str
    assignment_id: str

    @property
    def verdict(self) -> Review | None:
        return self.verdicts[-1] if self.verdicts else None

    @property
    def notes(self) -> Notes:
        return self.notes_on(self.cause)

    def notes_on(self, cause: str | None) -> Notes:
        """Those of all verdicts. What worked while another cause was believed is left to the history."""
        given = []
        for review, held in zip(self.verdicts, accumulate(self.verdicts, _prevailing), strict=True):
            notes, is_apt = review.own or review, not held.lesson or _is_same(held.lesson.component, cause)
            given.append(notes if is_apt else notes.model_copy(update={"worked": []}))
        return added_up(given)

    @property
    def cause(self) -> str | None:
        return self.conclusion.component if self.conclusion else None

    def conclusion_on(self, likeliest: str | None) -> Conclusion | None:
        """A rejection holds only while the investigation names what was rejected."""
        return self.conclusion if self.conclusion and (self.cause or self.conclusion.proposed == likeliest) else None


class Standings:
    """Reads the two logs once, for any number of incidents."""

    def __init__(self, reader: Reader, as_of: datetime | None = None) -> None:
        self._entries = [each for each in history.entries(reader) if not as_of or each.at <= as_of]
        self._reviews = {
            name: each for name, each in reviews.given(reader).items() if not as_of or each.known_at <= as_of
        }
        self._undone = history.undone(self._entries)
        self._by_incident: dict[str, set[str]] = defaultdict(set)
        for entry in self._entries:
            for incident in entry.incidents:
                self._by_incident[incident.id].add(entry.id)
        for name, review in self._reviews.items():
            self._by_incident[review.incident].add(name)

    def of(self, incident: Incident) -> Standing:
        own = {name for each in incident.ids for name in self._by_incident.get(each, ())}
        entries = [each for each in self._entries if each.id in own] if own else []
        given = {name: each for name, each in self._reviews.items() if name in own} if own else {}
        acts = [each for each in entries if each.id not in self._undone]
        events = [*map(self._event, entries), *self._verdict_events(given)]
        acknowledgement = _first_on(incident, [each for each in acts if each.action == "acknowledge"])
        assignment = _first_on(incident, [each for each in reversed(acts) if each.action == "assign"])
        concluding = reviews.prevailing(given, entries)
        return Standing(
            acknowledged_by=acknowledgement.by if acknowledgement else None,
            assignee=assignment.text if assignment else None,
            verdicts=[each for name, each in given.items() if name not in self._undone],
            conclusion=_conclusion_of(incident, concluding.values()),
            events=sorted(events, key=lambda each: each.at),
            conclusion_id=" ".join(concluding) or NO_ENTRY,
            assignment_id=assignment.id if assignment else NO_ENTRY,
        )

    def _event(self, entry: HistoryEntry) -> Event:
        is_undone = entry.id in self._undone
        return Event(
            **entry.model_dump(include={"id", "at", "by", "action"}),
            summary=summary_of(entry),
            text=entry.text if entry.action == "note" else "",
            undone=is_undone,
            can_undo=entry.action != "undo" and not is_undone,
        )

    def _verdict_events(self, given: dict[str, Review]) -> Iterator[Event]:
        """Only the last can be undone, as each builds on the notes of those before."""
        last, said = [name for name in given if name not in self._undone][-1:], set[str]()
        for name, review in given.items():
            cause = f"{review.lesson.component}, {review.lesson.reason.replace('_', ' ')}" if review.lesson else None
            summary = f"corrected the cause to {cause}" if review.action == "corrected" else None
            # An earlier release did not keep a verdict's own notes apart.
            new = {kind: [each for each in getattr(review, kind) if each not in said] for kind in Notes.model_fields}
            said.update(text for texts in new.values() for text in texts)
            yield Event(
                id=name,
                at=review.known_at,
                by=review.by,
                action=review.action,
                summary=summary or f"{review.action} the card for {review.card.component or review.card.citation}",
                text=review.explanation,
                notes=review.own or Notes(**new),
                undone=name in self._undone,
                can_undo=name in last,
            )


def standing_of(reader: Reader, incident: Incident) -> Standing:
    return Standings(reader).of(incident)


def summary_of(entry: HistoryEntry) -> str:
    other = entry.other or entry.incident
    return {
        "acknowledge": "acknowledged it",
        "assign": f"assigned it to {entry.text}",
        "note": "noted",
        "merge": f"merged {other.id} into {entry.incident.id}",
        "split": f"split {', '.join(each.name for each in other.members)} off {entry.incident.id}, as {other.id}",
        "close": "closed it",
        "undo": f"undid entry {entry.text}",
    }[entry.action]


def added_up(given: Iterable[Notes]) -> Notes:
    """A note that is given again under another heading moves there."""
    kinds = {text: kind for notes in given for kind in Notes.model_fields for text in getattr(notes, kind)}
    return Notes(**{kind: [text for text in kinds if kinds[text] == kind] for kind in Notes.model_fields})


def _first_on(incident: Incident, entries: Sequence[HistoryEntry]) -> HistoryEntry | None:
    """Its own entries come before those of an incident that was merged into it."""
    return next((each for name in incident.ids for each in entries if name in each.incident.ids), None)


def _conclusion_of(incident: Incident, concluding: Iterable[Review]) -> Conclusion | None:
    """Of those that name a cause, its own comes before that of an incident that was merged into it."""
    ordered = sorted(concluding, key=lambda each: (not each.lesson, incident.ids.index(each.incident)))
    if not (said := list(filter(None, map(_conclusion, ordered)))):
        return None
    first, *others = said
    conflicts = [each for each in others if first.component and each.contradicts(first.component)]
    return first.model_copy(update={"conflicts": conflicts})


def _is_same(cause: str, other: str | None) -> bool:
    """A name that Ontoscope does not know is kept as it was typed."""
    return other is not None and cause.casefold() == other.casefold()


def _prevailing(earlier: Review, later: Review) -> Review:
    return later if later.replaces(earlier) else earlier


def _conclusion(review: Review) -> Conclusion | None:
    """A verdict on a card with only steps says nothing of the cause."""
    if not (review.lesson or review.card.component):
        return None
    return Conclusion(
        action=review.action,
        by=review.by,
        at=review.known_at,
        component=review.lesson.component if review.lesson else None,
        reason=review.lesson.reason if review.lesson else None,
        explanation=review.explanation,
        owner=review.owner,
        proposed=review.card.component,
    )
