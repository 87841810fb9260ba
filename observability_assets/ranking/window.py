"""The one ranking function: what the asset, `investigate` and the exam all call."""

import uuid
from dataclasses import dataclass

from observability_assets.enrichers.coverage import coverage
from observability_assets.ranking import weights
from observability_assets.ranking.answer import Answer, Cause, Evidence
from observability_assets.ranking.causes import rank
from observability_assets.ranking.chains import chain_from
from observability_assets.ranking.topology import read_topology
from observability_assets.signals.detectors import detect
from observability_assets.signals.signal import Look, Signal
from observability_assets.signals.telemetry import Telemetry
from resources.lake import Tenant

MOST_CAUSES = 10


@dataclass(frozen=True)
class Question:
    look: Look
    # The service or pod where the trouble was noticed.
    symptom: str | None = None


def rank_window(tenant: Tenant, question: Question) -> Answer:
    """Uses nothing known after the window's end, save a baseline that the user names."""
    look = question.look
    telemetry = Telemetry(tenant, [look.baseline, look.window])
    signals = detect(telemetry, look)
    topology = read_topology(tenant, look)
    suspects = rank(signals, topology)[:MOST_CAUSES]
    chains = [chain_from(suspect.evidence[0], signals, topology) for suspect in suspects]
    total = sum(suspect.score for suspect in suspects)
    cited = [signal for suspect, chain in zip(suspects, chains, strict=True) for signal in (*suspect.evidence, *chain)]
    found = bool(suspects) and suspects[0].score >= weights.LEAST_SCORE
    return Answer(
        start=look.window.start,
        end=look.window.end,
        baseline_start=look.baseline.start,
        baseline_end=look.baseline.end,
        trace_id=uuid.uuid5(uuid.NAMESPACE_URL, f"{tenant.name} {look.window} {look.baseline}").hex,
        verdict="cause_found" if found else "no_anomaly" if telemetry.covers(look) else "insufficient_data",
        causes=[
            Cause(
                component=suspect.component.name,
                level=suspect.component.level,
                service=suspect.component.service,
                reason=suspect.reason,
                onset=suspect.evidence[0].onset,
                score=round(suspect.score, 4),
                probability=round(suspect.score / total, 3),
                evidence=[signal.id for signal in suspect.evidence],
                chain=[signal.id for signal in chain],
            )
            for suspect, chain in zip(suspects, chains, strict=True)
        ],
        evidence={signal.id: _evidence(signal) for signal in cited},
        coverage=coverage(tenant, look.window, look.baseline),
    )


def _evidence(signal: Signal) -> Evidence:
    return Evidence(
        summary=signal.summary,
        component=signal.component.name,
        service=signal.component.service,
        detector=signal.detector,
        family=signal.family,
        onset=signal.onset,
        severity=signal.severity,
    )
