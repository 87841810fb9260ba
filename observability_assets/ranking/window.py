"""The one ranking function: what the asset, `investigate` and the exam all call."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated

import polars as pl
from pydantic import AliasChoices, Field

from observability_assets.baselines.profiles import PROFILES
from observability_assets.datasets.declaration import Hours, Input
from observability_assets.detection.detectors import detect
from observability_assets.detection.signal import ComparisonWindow, Component, Family, Signal
from observability_assets.detection.telemetry import TELEMETRY_SETTINGS, Telemetry
from observability_assets.enrichers.coverage import Coverage, coverage
from observability_assets.graph.gate import CATALOGUE_GRAPH
from observability_assets.identity.directory import CATALOGUE, HOST_NAMING, directory_of
from observability_assets.identity.pods import service_of
from observability_assets.incidents import lasting, recurrence
from observability_assets.incidents.muting import unmuted
from observability_assets.ranking import precedents, thresholds
from observability_assets.ranking.accounts import accounts_of
from observability_assets.ranking.answer import Answer, Cause, Evidence, HarmlessChange, Outcome
from observability_assets.ranking.causes import probabilities, rank, separate_faults
from observability_assets.ranking.chains import MAX_HOPS
from observability_assets.ranking.changes import HISTORY, read_history
from observability_assets.ranking.cluster_evidence import (
    CLUSTER_CONTEXT,
    CLUSTER_HOURS,
    cluster_evidence,
    without_first_lines,
)
from observability_assets.ranking.context import RankingContext
from observability_assets.ranking.experience import Experience, experience_before
from observability_assets.ranking.old_trouble import apart_from_recurring, with_old_trouble, with_standing_trouble
from observability_assets.ranking.paths import path_from
from observability_assets.ranking.root_exceptions import with_root_exceptions
from observability_assets.ranking.sites import Site, sites_of
from observability_assets.ranking.slicing import Sliced, sliced
from observability_assets.ranking.spreading import Outbreak
from observability_assets.ranking.topology import read_topology
from observability_assets.rollups.rollups import ROLLUPS
from resources.lake.reader import Reader

MAX_CAUSES = 10
MAX_CHANGES = 10
# The settings that `examine` reads. Those for pods' names are read only where a symptom is named.
EXAMINE_SETTINGS = (*TELEMETRY_SETTINGS, *HOST_NAMING, "mutes")


@dataclass(frozen=True)
class Question:
    # Stored questions may call it `look`.
    comparison: Annotated[ComparisonWindow, Field(validation_alias=AliasChoices("comparison", "look"))]
    # The service or pod where the trouble was noticed.
    symptom: str | None = None
    # The environment that is asked about, if it is one before production, such as staging.
    stage: str = ""
    # Whether an alert has fired.
    alerted: bool = False


@dataclass(frozen=True)
class Findings:
    telemetry: Telemetry
    signals: list[Signal]
    context: RankingContext
    # Telemetry's name for each of the graph's.
    spelling: Mapping[str, str]
    sliced: Sliced
    # Whether a Kubernetes cluster was seen in the window.
    has_cluster: bool
    experience: Experience = field(default_factory=Experience)
    # Where each service and node is. Finding that takes time, which only propagation is worth.
    sites: Mapping[str, Site] = field(default_factory=dict)

    @property
    def outbreak(self) -> Outbreak:
        return Outbreak(self.signals, self.context.topology, self.sites)

    @cached_property
    def components(self) -> list[Component]:
        """Those that have telemetry or are in a cluster, and the slices and namespaces that have signals."""
        return list(dict.fromkeys([*self.telemetry.components, *(each.component.owner for each in self.signals)]))

    @cached_property
    def owners(self) -> dict[str, str]:
        """Every component, with its service or node."""
        return {each.name: each.owner.name for each in self.components}

    def owner_of(self, component: str) -> str:
        return self.owners.get(component, component)

    def service_of(self, owner: str) -> str | None:
        return None if any(each.name == owner and not each.service for each in self.components) else owner


def examine_inputs(hours: Hours, whole_minutes: bool = False) -> tuple[Input, ...]:
    """What `examine` reads. Part of a minute is counted from the lake's own rows."""
    hourly = [*(Input(rollup.name) for rollup in ROLLUPS), Input("spans").hours(1), Input("topology_graph"), *HISTORY]
    hourly += [*CLUSTER_HOURS, Input(PROFILES), *recurrence.INPUTS]
    if not whole_minutes:
        hourly += [Input(table).hours(int(rollup.looks_back)) for rollup in ROLLUPS for table in rollup.tables]
    return (*dict.fromkeys(map(hours, hourly)), CATALOGUE, CATALOGUE_GRAPH, *CLUSTER_CONTEXT)


def rank_window(reader: Reader, question: Question) -> Answer:
    """Uses no telemetry from after the window's end, save a baseline that the user names."""
    return answer_from(reader, question, examine_with_experience(reader, question))


def examine_with_experience(reader: Reader, question: Question) -> Findings:
    found, experience = examine(reader, question), experience_before(reader, question.comparison.window)
    found = replace(found, experience=experience, sites=sites_in(reader, found) if experience.rates else {})
    return replace(found, context=experience.advised(found.outbreak, found.context))


def sites_in(reader: Reader, found: Findings) -> dict[str, Site]:
    owners = {each.owner for each in found.components}
    return sites_of(owners, found.context.topology, directory_of(reader), found.telemetry.namesakes)


def examine(reader: Reader, question: Question) -> Findings:
    comparison = question.comparison
    telemetry = Telemetry(reader, comparison.periods)
    symptom = question.symptom and service_of(question.symptom, reader.settings)
    metered = telemetry.metrics.keys.filter(pl.col("family") == Family.CPU.value)["service"].drop_nulls()
    # The graph knows a thing by one name, and an answer keeps telemetry's.
    directory = directory_of(reader)
    spelling = {directory.seen(each.name, each.level).name: each.name for each in telemetry.components}
    # Alerts and changes may know a dependency by its exporter's name.
    spelling |= {
        directory.seen(old, "service").name: new
        for (_, old), (_, new) in telemetry.peers.renames.items()
        if old not in spelling
    }
    symptom = symptom and spelling.get(directory.seen(symptom, "service").name, symptom)
    namesakes = telemetry.namesakes
    stage = question.stage or namesakes[symptom or ""].stage
    owners = {each.owner.name for each in telemetry.components}
    # A node that is not staging's own may run the pods of any environment.
    staged = {each.owner.name for each in telemetry.components if each.service or namesakes[each.name].stage}
    context = RankingContext(
        topology=read_topology(reader, comparison, telemetry, spelling),
        traced=telemetry.is_traced(comparison.window),
        metered=frozenset(metered),
        serving=telemetry.serving,
        traced_services=frozenset(telemetry.reporters["spans"].keys["service"].drop_nulls()),
        symptom=symptom,
        elsewhere=frozenset(name for name in staged if namesakes[name].stage != stage),
        is_directed=bool(symptom or stage),
        alerted=question.alerted,
        changes=read_history(
            reader, comparison.window.end, lambda name: namesakes.meant_by(spelling.get(name, name)), owners
        ),
    )
    mutes = reader.settings.mutes
    signals = unmuted(detect(telemetry, comparison, context.topology.calls), mutes)
    # A baseline that the user names is the only one.
    recurring = set() if comparison.known_good else recurrence.recurring_in(reader, comparison.window)
    signals, usual = apart_from_recurring(signals, recurring)
    slices = sliced(reader, telemetry, comparison, [*signals, *usual], context.changes)
    cluster = cluster_evidence(reader, comparison, namesakes, symptom, signals)
    signals = without_first_lines(signals, telemetry, comparison.baseline) if cluster.is_seen else signals
    if comparison.just_before:
        signals = with_standing_trouble(signals, telemetry, comparison, context)
    elif not comparison.known_good:
        old, long_usual = apart_from_recurring(unmuted(lasting.signals_in(reader, comparison), mutes), recurring)
        signals, usual = with_old_trouble(signals, old, context) if old else signals, [*usual, *long_usual]
    signals = with_old_trouble(signals, usual, context) if usual else signals
    signals = sorted(
        [*signals, *unmuted([*slices.signals, *cluster.signals], mutes)], key=lambda signal: -signal.severity
    )
    signals = with_root_exceptions(reader, telemetry, comparison.window, signals)
    # A slice or a namespace spreads to its services as a node does to those that run on it.
    wide = (each for each in signals if not each.component.service)
    within = [(Component(name, name), each.component.name) for each in wide for name in sorted(each.covers)]
    # Spans show the calls that are made, and settings only those that may be.
    calls = (call for call in cluster.calls if call[0] not in context.traced_services and call[0] != call[1])
    context = replace(context, topology=context.topology.with_more(calls, [*within, *cluster.placements]))
    context = replace(context, accounts=accounts_of(telemetry, comparison, signals, context.topology))
    return Findings(telemetry, signals, context, spelling, slices, cluster.is_seen)


def answer_from(reader: Reader, question: Question, found: Findings) -> Answer:
    comparison = question.comparison
    suspects = rank(found.signals, found.context)
    faults = separate_faults(suspects, found.context)
    causes: list[Cause] = []
    cited = []
    chances = probabilities([each.score for each in suspects], is_named=bool(faults))
    for suspect, probability in zip(suspects[:MAX_CAUSES], chances, strict=False):
        chain, chain_score = path_from(suspect.evidence[0], found.signals, found.context)
        if suspect.reason == "change":
            chain = [*suspect.changes[::-1], *chain][: MAX_HOPS + 1]
        # After the signal that shows the reason comes what a person would ask next.
        lead, *others = suspect.evidence
        evidence = [lead, *(each for each in others if each.scope), *found.sliced.failure_of(suspect.evidence)]
        evidence += [*(each for each in others if not each.scope), *suspect.changes]
        evidence += found.sliced.impact_beside(lead) if faults and not causes else []
        cited += [*evidence, *chain]
        own, owner = (found.telemetry.namesakes[each.name] for each in (suspect.component, suspect.component.owner))
        causes.append(
            Cause(
                component=own.name,
                level=suspect.component.level,
                service=suspect.component.service and owner.name,
                environment=own.location.environment or own.stage or None,
                cluster=own.location.cluster or None,
                namespace=own.location.namespace or own.location.service_namespace or None,
                qualifier=owner.qualifier,
                reason=suspect.reason,
                scope=suspect.scope,
                finding=suspect.finding,
                history_lift=round(found.context.lifts.get(suspect.component.owner.name, 1), 3),
                onset=suspect.evidence[0].onset,
                score=suspect.score,
                probability=round(probability, 3),
                separate_fault=suspect in faults,
                evidence=[signal.id for signal in evidence],
                chain=[signal.id for signal in chain],
                chain_score=chain_score,
            )
        )
    answer = Answer(
        start=comparison.window.start,
        end=comparison.window.end,
        baseline_start=comparison.baseline.start,
        baseline_end=comparison.baseline.end,
        trace_id=trace_id_of(reader, comparison),
        verdict="cause_found" if faults else _without_a_cause(found, comparison),
        causes=causes,
        evidence={signal.id: Evidence.of(signal) for signal in cited},
        changes=[] if faults else _changes_within(found, comparison),
        impact=found.sliced.impact if faults else None,
        coverage=[*coverage(reader, comparison.window, comparison.baseline), *_unknown_symptom(found)],
    )
    return _with_history(answer, found) if faults and found.experience.precedents else answer


def _with_history(answer: Answer, found: Findings) -> Answer:
    first, experience = answer.causes[0], found.experience
    signature = precedents.signature_of(found.signals, replace(found.context, priors={}))
    threats = found.outbreak.threats(first.owner, first.onset, answer.end, experience.rates)
    return answer.model_copy(
        update={"recurrences": precedents.told(signature, experience.precedents, first.owner), "hit_next": threats}
    )


def trace_id_of(reader: Reader, comparison: ComparisonWindow) -> str:
    return uuid.uuid5(uuid.NAMESPACE_URL, f"{reader.name} {comparison.window} {comparison.baseline}").hex


def _without_a_cause(found: Findings, comparison: ComparisonWindow) -> Outcome:
    """All is well only if every steady source that the baseline has was there to say so."""
    usual = [panel for panel in found.telemetry.reporters.values() if len(panel.minutes(comparison.baseline))]
    needed = usual or ([] if found.has_cluster else [found.telemetry.logs])
    return "no_anomaly" if all(panel.covers(comparison) for panel in needed) else "insufficient_data"


def _changes_within(found: Findings, comparison: ComparisonWindow) -> list[HarmlessChange]:
    since, history = comparison.window.start - thresholds.STALE_CHANGE, found.context.changes
    recent = (
        HarmlessChange(component=name, kind=each.kind, time=each.at, summary=each.summary)
        for name, changes in (history.changes.items() if history else ())
        for each in changes
        if each.at >= since
    )
    return sorted(recent, key=lambda each: (each.time, each.component))[-MAX_CHANGES:]


def _unknown_symptom(found: Findings) -> list[Coverage]:
    symptom, topology = found.context.symptom, found.context.topology
    if not symptom or any(symptom in call for call in topology.calls):
        return []
    return [Coverage("symptom", "missing", f"no calls to or from {symptom!r} are known, so it was not used")]
