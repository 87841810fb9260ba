"""From a ranked window to its view."""

from collections.abc import Iterator

from observability_assets.datasets.declaration import Hours, Input
from observability_assets.detection.detectors import DETECTORS
from observability_assets.detection.signal import Component, Signal
from observability_assets.enrichers.coverage import Coverage
from observability_assets.graph.context import OWN
from observability_assets.graph.gate import CONTEXT
from observability_assets.investigation.evidence.failing_paths import failing_paths
from observability_assets.investigation.evidence.record import LOOK_BACK, record_items
from observability_assets.investigation.evidence.view import Item, Source, Suspect, View, note, numbered
from observability_assets.ranking.answer import Answer, Evidence
from observability_assets.ranking.reasons import REASONS
from observability_assets.ranking.window import Findings, Question
from resources.config.clock import HOUR
from resources.graph.named import GRAPH_SUFFIX, graphs_of
from resources.graph.store import GraphStore
from resources.lake.reader import Reader

NEIGHBOURS_NAMED = 6
_TEAMS = "SELECT DISTINCT ?name ?team { [] ops:name ?name ; ops:ownedBy/ops:name ?team } ORDER BY ?name ?team"


def gather_inputs(hours: Hours) -> tuple[Input, ...]:
    """What `gather` reads. It reads the setting `switched_off` too."""
    record = (Input(table + GRAPH_SUFFIX).hours(back // HOUR) for table, back in LOOK_BACK.items())
    return (*map(hours, [Input("spans").hours(1), *record]), *CONTEXT)


def gather(reader: Reader, question: Question, found: Findings, answer: Answer) -> View:
    owners = {each.owner.name: each.owner for each in found.components}
    reach = {
        name: {each.name for each in found.context.topology.affected_by(owners[name], None)} - {name}
        for name in {signal.component.owner.name for signal in found.signals} & owners.keys()
    }
    parts = {
        "failing paths": failing_paths(reader, question.comparison, found),
        "signals": _signals(found, answer),
        "operations record": record_items(reader, found, answer),
        "surroundings": _surroundings(reader, found, answer, owners),
        "knowledge": _knowledge(answer),
    }
    items, gaps = list[Item](), [each for each in answer.coverage if each.status != "ok"]
    for name, part in parts.items():
        try:
            items += part
        # These parts are optional, so a failure in one must not lose the finished ranking.
        except Exception as error:  # noqa: BLE001
            reader.journal.failure(f"gathering {name} failed", error)
            gaps.append(Coverage(name, "missing", "could not be read"))
    items += (_gap(each, answer) for each in gaps)
    return View(
        start=answer.start,
        end=answer.end,
        symptom=found.context.symptom,
        suspects=[Suspect(name=each.owner, reason=each.reason, probability=each.probability) for each in answer.causes],
        components=found.owners,
        reach={name: sorted(others) for name, others in sorted(reach.items())},
        items=numbered(items),
    )


def _signals(found: Findings, answer: Answer) -> Iterator[Item]:
    """The signals that the ranker cited come first. Replicas with the same signal are listed once."""
    places = {key: place for place, key in enumerate(key for cause in answer.causes for key in cause.evidence)}
    diagnosed = {cause.evidence[0]: [cause.reason] for cause in answer.causes if cause.reason != "change"}
    distinct: dict[object, Signal] = {}
    for signal in sorted(found.signals, key=lambda signal: places.get(signal.id, len(places))):
        distinct.setdefault((signal.component.owner, signal.kind, signal.subject), signal)
    for signal in distinct.values():
        yield Item(
            source=DETECTORS[signal.detector].source,
            key=signal.id,
            evidence=Evidence.of(signal),
            about=[signal.component.owner.name],
            reasons=diagnosed.get(signal.id, []) + _reasons(signal),
            is_signal=True,
        )


def _reasons(signal: Signal) -> list[str]:
    if reason := DETECTORS[signal.detector].reason:
        return [reason]
    return [REASONS[signal.family]] if signal.family in REASONS else []


def _surroundings(reader: Reader, found: Findings, answer: Answer, owners: dict[str, Component]) -> Iterator[Item]:
    declared = GraphStore([*graphs_of(reader, "catalogue"), *graphs_of(reader, OWN + "*")], owners_at=answer.end)
    teams = {found.spelling.get(name, name): team for name, team in declared.rows(_TEAMS)}
    topology = found.context.topology
    for name, owner in sorted(owners.items()):
        beside = {
            "calls": topology.callees(name, 1),
            "is called by": topology.callers(name, 1),
            "runs on": topology.nodes_of(owner),
            "hosts": topology.services_on(name),
        }
        team = teams.get(name) or teams.get(found.telemetry.namesakes[name].name)
        told: dict[Source, str] = {
            "owners": f"is owned by {team}" if team else "",
            "neighbours": "; ".join(f"{verb} {_some(names)}" for verb, names in beside.items() if names),
        }
        for source, text in told.items():
            if text:
                yield Item(
                    source=source,
                    key=f"{source}-{name}",
                    evidence=note(source, text, answer.start, owner),
                    about=[name],
                )


def _knowledge(answer: Answer) -> Iterator[Item]:
    """What was retrieved is all that a model can cite. It bears out no reason by itself."""
    for hit in answer.similar if answer.likeliest else []:
        summary = f"{hit.source_type} {hit.title} ({hit.citation})"
        evidence = note("knowledge", summary, hit.start or answer.start, subject=hit.source_id)
        yield Item(source="knowledge", key=f"knowledge-{hit.name}", evidence=evidence, about=[answer.causes[0].owner])


def _some(names: list[str]) -> str:
    more = len(names) - NEIGHBOURS_NAMED
    named = ", ".join(names[:NEIGHBOURS_NAMED])
    return f"{named} and {more} more" if more > 0 else named


def _gap(found: Coverage, answer: Answer) -> Item:
    evidence = note("gap", f"{found.source} {found.status}: {found.note}", answer.start)
    return Item(source="gaps", key=f"gap-{found.source}", evidence=evidence, about=[])
