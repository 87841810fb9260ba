"""What an assistant may ask of one tenant. Nothing here gives a verdict or runs a fix."""

from typing import Any, Literal

from pydantic import Field, create_model

from observability_assets import on_demand
from observability_assets.detection.signal import comparison_of
from observability_assets.feedback.listing import listed
from observability_assets.feedback.standing import standing_of
from observability_assets.incidents.incident import Incident
from observability_assets.interfaces import explaining, sparql
from observability_assets.investigation import bundle
from observability_assets.investigation.agents.tools import MAX_ROWS, Arguments, Tool
from observability_assets.investigation.evidence.gathering import gather
from observability_assets.investigation.evidence.view import View
from observability_assets.investigation.inquiry import investigate_window
from observability_assets.knowledge import query
from observability_assets.knowledge.search import open_memory
from observability_assets.ranking.window import Question, answer_from, examine_with_experience
from observability_assets.remediation.proposal import propose
from observability_assets.reports.sentence import headline
from resources.config.clock import Window, parse_time
from resources.config.errors import InputError
from resources.lake.tenant import Tenant
from resources.llm.messages import Json


class Request(Arguments):
    def answer(self, tenant: Tenant) -> Json:
        raise NotImplementedError


class Scoped(Request):
    incident: str = Field(default="", description="An id from the tool `incidents`.")
    start: str = Field(default="", description="In place of an incident, a window's start, in ISO 8601…")
    end: str = Field(default="", description="…and its end. Nothing later is used.")
    symptom: str = Field(default="", description="The service or pod where the trouble was noticed.")

    def question(self, tenant: Tenant) -> tuple[Question, Incident | None]:
        if bool(self.incident) == bool(self.start) or bool(self.start) != bool(self.end):
            raise InputError("give an incident, or a start and an end")
        if not self.incident:
            return Question(
                comparison_of(Window(parse_time(self.start), parse_time(self.end))), self.symptom or None
            ), None
        found = on_demand.incident(tenant, self.incident)
        return on_demand.question_about(tenant, found, self.symptom), found


class Incidents(Request):
    """The incidents from alerts and from the detectors, newest first."""

    status: Literal["open", "resolved", "any"] = "any"
    limit: int = Field(default=20, ge=1, le=200)

    def answer(self, tenant: Tenant) -> Json:
        found = [each for each in reversed(on_demand.incidents(tenant)) if self.status in (each.status, "any")]
        rows = [each.model_dump(mode="json") for each in listed(tenant, found[: self.limit])]
        return {"incidents": rows, "total": len(found)}


class Investigate(Scoped):
    """Rank the likely causes of an incident or a window, with evidence, coverage and a proposed fix.

    If a person has concluded on the incident, that `conclusion` replaces the ranking.
    """

    def answer(self, tenant: Tenant) -> Json:
        question, incident = self.question(tenant)
        on_demand.evidence_for(tenant, [question])
        found = investigate_window(tenant, question, incident=incident)
        card = propose(tenant, found, incident).model_dump(mode="json")
        said = standing_of(tenant, incident).conclusion_on(found.likeliest) if incident else None
        top = {
            "headline": said.headline if said else headline(found, incident),
            "conclusion": said and said.model_dump(mode="json"),
        }
        return {**top, **found.model_dump(mode="json"), "card": card}


class Explain(Request, explaining.Asked):
    """Say which attribute values account for the change in a metric's sum, or in the ratio of two sums."""

    def answer(self, tenant: Tenant) -> Json:
        return on_demand.explanation(tenant, self.question()).model_dump(mode="json")


class Query(Request, sparql.Asked):
    """Read the knowledge graph with SPARQL, as it was known at any time."""

    def answer(self, tenant: Tenant) -> Json:
        return sparql.results(tenant.name, sparql.Asked(**vars(self)))


class SearchMemory(Request):
    """Find the runbooks, postmortems, tickets and confirmed incidents that bear on a problem."""

    text: str = Field(description="What is wrong, or an alert's text.", max_length=4000)
    service: str = Field(default="", description="The service, pod or host in trouble.")
    as_of: str = Field(default="", description="Use nothing that was known only after this ISO 8601 time.")
    top: int = Field(default=5, ge=1, le=50)

    def answer(self, tenant: Tenant) -> Json:
        as_of = parse_time(self.as_of) if self.as_of else None
        services = [self.service] if self.service else []
        with open_memory(tenant) as memory:
            return memory.search(query.Query(self.text, services, as_of=as_of, top=self.top)).model_dump(mode="json")


class Lookup(Scoped, Tool):
    """A specialist's tool, told which incident or window it is about."""

    def answer(self, tenant: Tenant) -> Json:
        items = self.rows(self._view(tenant))
        rows = [{"id": item.key, **item.evidence.model_dump(mode="json")} for item in items[:MAX_ROWS]]
        return {"rows": rows, "total": len(items)}

    def _view(self, tenant: Tenant) -> View:
        question, incident = self.question(tenant)
        kept = bundle.stored(tenant, incident.id) if incident and not self.symptom else None
        if incident and kept and kept.evidence == incident.evidence:
            return kept.view
        on_demand.evidence_for(tenant, [question])
        found = examine_with_experience(tenant, question)
        return gather(tenant, question, found, answer_from(tenant, question, found))


_LOOKUPS: list[Any] = [
    create_model(tool.__name__, __base__=(tool, Lookup), __doc__=tool.__doc__)
    for tool in Tool.__subclasses__()
    if tool is not Lookup
]
_REQUESTS: list[type[Request]] = [Incidents, Investigate, Explain, Query, SearchMemory, *_LOOKUPS]
TOOLS = {tool.tool_name(): tool for tool in _REQUESTS}
