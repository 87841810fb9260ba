"""Turns incident reports into exam cases: two models label each, and a third settles it blind if they differ."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import polars as pl
from pydantic import BaseModel

from observability_assets.enrichers.known_names import known_names
from observability_assets.enrichers.reports import reports_in
from observability_assets.enrichers.surroundings import ladder_for
from observability_assets.identity.linking import Line
from observability_assets.incidents.incident import OPENING
from ontology.closed_lists import allowed
from ontology.vocabulary import RCA
from resources.config.clock import Window, iso
from resources.config.errors import InputError
from resources.config.model_settings import Role
from resources.lake.tenant import Tenant
from resources.llm.gateway import Gateway
from resources.llm.messages import ModelFailure, Reply, Request, said
from resources.llm.structured import Invalid, ask_for, one_of, parse, prompt, schema_of

LABELLERS: tuple[Role, Role] = ("labeller", "second_labeller")
MAX_REPORT = 6000
NONE = "none"
COLUMNS = ("case", "start", "end", "component", "reason", "labelled_by")


@dataclass(frozen=True)
class Report:
    name: str
    start: datetime
    end: datetime
    text: str
    candidates: dict[str, str]


class Label(BaseModel, frozen=True):
    component: str | None
    reason: str


class _Ruling(BaseModel):
    right: Literal["A", "B", "neither"]


class Labelled(BaseModel, frozen=True):
    report: str
    start: datetime
    end: datetime
    status: Literal["agreed", "adjudicated", "disputed", "unlabelled"]
    # What each model said, and what stands.
    opinions: list[Label] = []
    label: Label | None = None
    note: str = ""


class Labels(BaseModel, frozen=True):
    labelled_by: str
    # Cohen's, before adjudication. Null when chance alone would have the models agree.
    kappa_component: float | None
    kappa_reason: float | None
    reports: list[Labelled]

    def cases(self) -> pl.DataFrame:
        """A name begins with its date, so that no spreadsheet takes it for a formula."""
        rows = [
            (f"{each.start:%F} {each.report}", iso(each.start), iso(each.end), *vars(label).values(), self.labelled_by)
            for each in self.reports
            if (label := each.label) and label.component
        ]
        return pl.DataFrame(rows, dict.fromkeys(COLUMNS, pl.String), orient="row")


def label_reports(gateway: Gateway) -> Labels:
    first, second = map(gateway.model_for, LABELLERS)
    if first == second:
        raise InputError("labelling needs two different models; set labeller and second_labeller in [model.roles]")
    if not (reports := [_labelled(gateway, report) for report in _reports(gateway.tenant)]):
        raise InputError(f"{gateway.tenant.name} has no reports; ingest some as wikitext or markdown")
    pairs = [each.opinions for each in reports if each.opinions]
    return Labels(
        labelled_by=f"model-labelled: {first}, {second}",
        kappa_component=kappa([(one.component, other.component) for one, other in pairs]),
        kappa_reason=kappa([(one.reason, other.reason) for one, other in pairs]),
        reports=reports,
    )


def kappa(pairs: Sequence[tuple[object, object]]) -> float | None:
    firsts, seconds, count = Counter(one for one, _ in pairs), Counter(other for _, other in pairs), len(pairs)
    agreed, by_chance = sum(one == other for one, other in pairs), sum(n * seconds[each] for each, n in firsts.items())
    return (agreed * count - by_chance) / (count**2 - by_chance) if by_chance < count**2 else None


def _reports(tenant: Tenant) -> Iterator[Report]:
    for hour in tenant.hours():
        for row, _ in reports_in(tenant, hour):
            text = "\n".join(filter(None, [row["title"], row["summary"], row["message"]]))[:MAX_REPORT]
            named = [each.name for each in ladder_for(tenant, hour).link(Line(row["time"], text)).entities]
            candidates = {f"c{number}": name for number, name in enumerate(named, 1) if name[0].isalnum()}
            end = row["end_time"] if row["end_time"] and row["end_time"] > row["time"] else row["time"] + OPENING
            yield Report(row["report"], row["time"], min(end, row["time"] + OPENING), text, candidates)


def _labelled(gateway: Gateway, report: Report) -> Labelled:
    blank = Labelled(report=report.name, start=report.start, end=report.end, status="unlabelled")
    if not report.candidates:
        return blank.model_copy(update={"note": "it names no known component"})
    try:
        one, other = opinions = [_label(gateway, role, report) for role in LABELLERS]
    except ModelFailure as failure:
        return blank.model_copy(update={"note": str(failure)})
    # Asked both ways round, so that a judge who favours a position settles nothing.
    rulings = {one} if one == other else {_ruling(gateway, report, one, other), _ruling(gateway, report, other, one)}
    label = rulings.pop() if len(rulings) == 1 else None
    status = "agreed" if one == other else "adjudicated" if label else "disputed"
    return blank.model_copy(update={"status": status, "opinions": opinions, "label": label})


def _label(gateway: Gateway, role: Role, report: Report) -> Label:
    ids, reasons = [*report.candidates, NONE], sorted(allowed(RCA.reason))

    def accept(reply: Reply) -> Label:
        label = parse(Label, reply)
        if label.component not in (*ids, None) or label.reason not in reasons:
            raise Invalid("unknown_label", "The component or the reason is not in its list.")
        return Label(component=report.candidates.get(label.component or NONE), reason=label.reason)

    question = prompt(
        __package__, "label", report=report.text, labels={}, candidates=report.candidates, reasons=reasons
    )
    schema = schema_of(component=one_of(ids), reason=one_of(reasons))
    request = Request(role, [said("user", question)], schema, names=_names(gateway, report))
    return ask_for(gateway.account(f"label {report.start} {report.name}"), request, accept)


def _names(gateway: Gateway, report: Report) -> set[str]:
    return known_names(gateway.tenant, Window(report.start, report.end), report.candidates.values())


def _ruling(gateway: Gateway, report: Report, one: Label, other: Label) -> Label | None:
    labels = {"A": one, "B": other}
    question = said("user", prompt(__package__, "label", report=report.text, labels=labels))
    request = Request(
        "adjudicator", [question], schema_of(right=one_of([*labels, "neither"])), names=_names(gateway, report)
    )
    account = gateway.account(f"label {report.start} {report.name}")
    try:
        return labels.get(ask_for(account, request, lambda reply: parse(_Ruling, reply)).right)
    except ModelFailure:
        return None
