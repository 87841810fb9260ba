"""An answer as the on-call engineer reads it in a terminal."""

from rich import box
from rich.table import Column, Table

from observability_assets.detection.wording import chance, measured, scope_words
from observability_assets.incidents.incident import Incident
from observability_assets.interfaces.cli.terminal import out, printable
from observability_assets.ranking.answer import Answer, Cause
from observability_assets.remediation.card import Card
from observability_assets.reports.sentence import headline
from resources.config.clock import iso

CAUSES_SHOWN = 5
EVIDENCE_SHOWN = 3
HEADLINES = {
    "no_anomaly": "Nothing stands out from the baseline.",
    "insufficient_data": "There is too little data to say. See the coverage below.",
}


def as_fields(answer: Answer, card: Card) -> dict[str, object]:
    return {**answer.model_dump(mode="json"), "card": card.model_dump(mode="json")}


def show(answer: Answer, card: Card, incident: Incident | None = None, in_brief: bool = False) -> None:
    """In brief, it leaves out what only a tenant with a history has."""
    if in_brief:
        out.print(f"As of {iso(answer.end)}\n")
    else:
        out.print(f"Window    {iso(answer.start)} to {iso(answer.end)}")
        out.print(f"Baseline  {iso(answer.baseline_start)} to {iso(answer.baseline_end)}\n")
    if answer.verdict == "cause_found":
        for cause in answer.causes:
            if cause.separate_fault:
                _show_cause(answer, cause)
        _show_model(answer)
        out.print(_table(answer))
    else:
        for change in answer.changes:
            out.print(printable(f"Changed at {change.time:%H:%M}: {change.component}: {change.summary}"))
        said, others = _without_a_cause(answer, incident, in_brief)
        out.print(printable(f"{said} {others}" if answer.causes else said), style="bold")
        if answer.causes:
            out.print(_table(answer))
        _show_model(answer)
    if answer.hit_next:
        out.print(printable(f"Likely to be hit next: {', '.join(each.phrase for each in answer.hit_next)}"))
    for each in answer.recurrences:
        out.print(printable(each.sentence(answer.end)))
    for hit in answer.similar:
        out.print(printable(f"Similar {hit.source_type}: {hit.title} ({hit.citation})"))
    if card.source or card.steps:
        show_card(card, whole=False)
    if in_brief:
        for gap in (each for each in answer.coverage if each.source == "kubernetes" and each.note):
            out.print(printable(f"Not read: {gap.note}"))
        return
    for status in ("ok", "partial", "missing"):
        sources = [each for each in answer.coverage if each.status == status]
        notes = [f"{each.source} ({each.remark})" if each.remark else each.source for each in sources]
        if notes:
            out.print(printable(f"Coverage {status}: {', '.join(notes)}"))
    out.print(f"Trace {answer.trace_id}\n")


def show_card(card: Card, whole: bool, answer: Answer | None = None) -> None:
    if whole:
        cause = f"{card.component}, {card.reason}" if card.component else "no cause was found"
        out.print(printable(f"Card {card.id}: {cause}"), style="bold")
        scope = [f"Scope: {scope_words(card.scope)}"] if card.scope else []
        owners = {"Owner": card.owner} if card.component else {f"Owner of {card.affected}": card.affected_owner}
        period = [measured(answer.start, answer.end)] if answer and card.evidence else []
        for line in (*scope, *card.evidence, *period, *(f"{label}: {team}" for label, team in owners.items() if team)):
            out.print(printable(f"  {line}"))
    if card.source:
        verified = "verified" if card.verified_in_production else "not verified"
        out.print("\n" + printable(f"Proposed fix, from {card.citation}, {verified} in production"), style="bold")
    elif card.steps:
        out.print("\n" + printable(f"Proposed steps, from {card.citation}"), style="bold")
    for number, step in enumerate(card.steps, 1):
        first, *rest = map(printable, step.split("\n"))
        out.print(f"  {number}. " + "\n     ".join([first, *rest]), soft_wrap=True)
    for step in card.avoid:
        out.print(printable(f"  Did not work before: {step}"))
    out.print(printable(f"Note: {card.note}.") if card.note else "")


def _without_a_cause(answer: Answer, incident: Incident | None, in_brief: bool) -> tuple[str, str]:
    """The headline, and the words before any suspects."""
    if incident:
        return headline(answer, incident), "These differ from the baseline:"
    if in_brief:
        return "Nothing is newly wrong.", "These are old, or may do no harm:"
    if answer.verdict == "no_anomaly" and answer.causes:
        return "Nothing is doing harm that can be seen.", "These differ from the baseline:"
    return HEADLINES[answer.verdict], "The faintest suspects:"


def _show_cause(answer: Answer, cause: Cause) -> None:
    where = printable(f"{cause.owner} (pod {cause.component})" if cause.level == "pod" else cause.title)
    title = "Likeliest cause" if cause is answer.causes[0] else "A separate fault"
    out.print(f"{title}: {where}, {_trouble(cause)}, since {cause.onset:%H:%M:%S}", style="bold")
    for number, step in enumerate(answer.evidence[name] for name in cause.chain):
        out.print(printable(f"  {'→' if number else ' '} {step.owner}: {step.summary}"))
    if confined := answer.scope_evidence(cause):
        out.print(printable(f"  Scope: {confined.summary}"))
    if answer.impact and cause is answer.causes[0]:
        out.print(printable(f"  Impact: {answer.impact.summary}"))


def _trouble(cause: Cause) -> str:
    if not cause.finding:
        return cause.reason
    return f"{cause.finding} after a change" if cause.reason == "change" else cause.finding


def _show_model(answer: Answer) -> None:
    if answer.narrative:
        out.print("\nWhat the model picked out, checked against the evidence", style="bold")
    for statement in answer.narrative:
        out.print(printable(f"  {statement.text}"))
    if answer.fallback:
        out.print(printable(f"This is the ranking without the model: {answer.fallback.why}"))
    if answer.rejected:
        counts = (f"{cause.replace('_', ' ')} {count}" for cause, count in answer.rejected.items())
        out.print(f"Replies rejected: {', '.join(counts)}")


def _table(answer: Answer) -> Table:
    columns = Column("Suspect", overflow="fold"), "Reason", Column("Chance", justify="right")
    table = Table("#", *columns, Column("Evidence", overflow="fold"), box=box.SIMPLE_HEAD)
    for place, cause in enumerate(answer.causes[:CAUSES_SHOWN], 1):
        evidence = "\n".join(printable(answer.evidence[name].summary) for name in cause.evidence[:EVIDENCE_SHOWN])
        name = printable(cause.title.removeprefix("the "))
        table.add_row(str(place), name, _trouble(cause), chance(cause.probability), evidence)
    return table
