"""What kind of fault a suspect's evidence shows."""

from collections.abc import Sequence

from observability_assets.detection.detectors import DETECTORS, weight_of
from observability_assets.detection.signal import Family, Signal
from observability_assets.detection.weights import CAUSE
from observability_assets.kubernetes.signals import topmost
from observability_assets.ranking.context import RankingContext
from observability_assets.ranking.thresholds import MIN_REASON, REASON_SHARE

REASONS = {
    Family.CPU: "cpu",
    Family.MEMORY: "memory",
    Family.DISK: "disk",
    Family.NETWORK: "network",
    Family.ERRORS: "application_error",
    Family.LIVENESS: "process_down",
    Family.TRAFFIC: "traffic",
    Family.THROTTLING: "cpu",
    Family.GC: "memory",
    Family.OOM: "memory",
    Family.RESTARTS: "process_down",
    # A pool runs dry when what it connects to holds on to its connections.
    Family.POOL: "dependency",
    Family.EXPIRY: "application_error",
}
# These are preferred as the family on the right is. Collecting garbage is not, since any load brings more of it.
PROOF_OF = {Family.THROTTLING: Family.CPU, Family.OOM: Family.MEMORY, Family.RESTARTS: Family.LIVENESS}


def diagnose(evidence: Sequence[Signal], context: RankingContext) -> tuple[str, Signal]:
    """The reason, and the signal that shows it. `evidence` is weightiest first."""
    lead = evidence[0]
    # Kubernetes says what is wrong, where telemetry shows only what follows.
    if (finding := topmost(evidence)) and finding.severity >= lead.severity / 2:
        return REASONS[finding.family], finding
    if lead.family == Family.TRAFFIC and lead.rose:
        return "traffic", lead
    direct = [signal for signal in evidence if weight_of(signal) == CAUSE]
    worst = max(signal.severity for signal in (lead, *direct))
    # Memory or disk pressure burns CPU, and a starved CPU delays calls and fails them. None of it works in reverse.
    for family, share in REASON_SHARE.items():
        for signal in direct:
            shown = PROOF_OF.get(signal.family, signal.family)
            if shown == family and signal.severity >= max(share * worst, min(MIN_REASON, worst)):
                return REASONS[signal.family], signal
    if lead.family in (Family.LATENCY, Family.QUEUE) and not DETECTORS[lead.detector].reason:
        lead = next((signal for signal in direct if signal.severity >= lead.severity / 2), lead)
    if reason := DETECTORS[lead.detector].reason:
        return reason, lead
    if lead.family == Family.QUEUE:
        # A backlog alone does not say whether more came in or less went out.
        return "traffic" if any(each.family == Family.TRAFFIC and each.rose for each in evidence) else "unknown", lead
    if lead.family == Family.LATENCY:
        # With no spans to say where the time goes, a slow service whose CPU is calm is waiting on its network.
        return "network" if not context.traced and lead.component.service in context.metered else "unknown", lead
    return "unknown" if lead.family == Family.TRAFFIC else REASONS.get(lead.family, "unknown"), lead
