"""Jobs that have given up."""

from collections.abc import Iterator

from observability_assets.detection.signal import Family
from observability_assets.kubernetes.context import RuleContext
from observability_assets.kubernetes.finding import Finding, kubectl, quoted
from observability_assets.kubernetes.rules.start_up import out_of_memory
from observability_assets.kubernetes.thresholds import FAINT, LIKELY, RECENT
from observability_assets.kubernetes.versions import ref_of


def failed(context: RuleContext) -> Iterator[Finding]:
    """Of a CronJob, only the last run that has ended counts."""
    cluster = context.cluster
    for workload in (each for each in cluster.workloads.values() if each.is_batch):
        jobs = workload.parts or ([workload.object] if workload.object else [])
        ended = [job for job in jobs if job.condition("Failed", "True") or job.condition("Complete", "True")]
        if not (ended and (failure := ended[-1].condition("Failed", "True"))):
            continue
        ref, when = ref_of(ended[-1]), failure.last_transition_time or ended[-1].created
        summary = f"{ref} has failed: {failure.reason}: {quoted(failure.message).rstrip('.')}."
        if line := context.logs.last_words(workload.ref):
            summary += f" Its log says: {line.quote}"
        severity = LIKELY if cluster.is_within(when, RECENT) else FAINT
        found = Finding(
            "crash", workload.ref, summary, severity, when, (kubectl("logs", ref),), Family.RESTARTS, may_follow=True
        )
        ends = (each.terminated for pod in workload.all_pods for each in pod.statuses)
        is_oom = any(each and each.reason == "OOMKilled" for each in ends) and workload.spec.containers
        yield out_of_memory(found, workload.spec.containers[0]) if is_oom else found
