"""Workloads with too few pods, where no pod shows why, and autoscalers that cannot add more."""

import re
from collections.abc import Iterator
from datetime import datetime

from observability_assets.kubernetes.cluster import Cluster, Workload
from observability_assets.kubernetes.context import RuleContext
from observability_assets.kubernetes.finding import Finding, kubectl, latest, quoted, some
from observability_assets.kubernetes.thresholds import CERTAIN, FAINT, LIKELY, POSSIBLE, RECENT, START_UP
from observability_assets.kubernetes.versions import Ref, ref_of
from resources.sources.kubernetes.objects import Autoscaler

_TO_ZERO = re.compile(r"Scaled down .*?(?:from (\d+) )?to 0(?: from (\d+))?")


def scaled_to_zero(context: RuleContext) -> Iterator[Finding]:
    """People do it on purpose, so it counts only if a Service is left with nothing behind it."""
    cluster = context.cluster
    scaled = {_target_of(each) for each in cluster.all(Autoscaler, "HorizontalPodAutoscaler") if each.controller}
    for workload in cluster.workloads.values():
        if not workload.object or workload.object.replicas != 0 or workload.ref.kind == "ReplicaSet":
            continue
        services = context.services_of(workload.ref)
        emptied = [each for each in services if not any(pod.is_ready for pod in cluster.selected(each))]
        since, before = _emptying(cluster, workload)
        if workload.ref in scaled or (services and not emptied) or not (emptied or cluster.is_within(since, RECENT)):
            continue
        callers = {address.caller.name for each in emptied for address in context.addresses_to(ref_of(each))}
        summary = f"{workload.ref} has replicas: 0"
        summary += f", so the Service {emptied[0].name} has no pods" if emptied else ""
        summary += f". It is called by {some(callers)}" if callers else ""
        if cluster.is_within(since or workload.object.created, RECENT):
            severity = CERTAIN if emptied else POSSIBLE
        else:
            severity = LIKELY if callers else FAINT
        clues = tuple(name for each in emptied for name in (each.name, each.address))
        steps = (kubectl("scale", workload.ref, f"--replicas={before}"),)
        yield Finding("replicas", workload.ref, summary, severity, since, steps, clues=clues)


def _emptying(cluster: Cluster, workload: Workload) -> tuple[datetime | None, str]:
    """When it was scaled to zero, and from how many."""
    assert workload.object
    for change in reversed(cluster.changes_to(workload.ref)):
        if "replicas" in change.fields:
            return change.at, change.fields["replicas"][0] or "1"
    for event in cluster.events(workload.object, "ScalingReplicaSet", "SuccessfulDelete")[:1]:
        told = _TO_ZERO.match(event.message)
        return event.last, (told and (told[1] or told[2])) or "1"
    return cluster.changed(workload.object), "1"


def short_of_pods(context: RuleContext) -> Iterator[Finding]:
    cluster = context.cluster
    for workload in cluster.workloads.values():
        found, are_listed = workload.object, workload.all_pods or cluster.knows("Pod", workload.ref.namespace)
        if not found or not found.status or workload.is_batch or workload.ready >= workload.wanted:
            continue
        if are_listed and (len(workload.pods) >= workload.wanted or not all(pod.is_ready for pod in workload.pods)):
            continue
        shown = found.condition("Progressing", "False") or found.condition("Available", "False")
        since = (shown and shown.last_transition_time) or latest(cluster.changed(found), workload.template_since)
        summary = f"{workload.ref} has {workload.ready} of {workload.wanted} replicas ready"
        summary += f": {shown.reason}: {quoted(shown.message)}" if shown else ""
        # The status may say that all is well because the pods were left out of the list.
        is_borne_out = shown or not any(found.status.get(name) for name in ("readyReplicas", "numberReady"))
        severity = POSSIBLE if is_borne_out and not cluster.is_within(since, START_UP) else FAINT
        yield Finding("replicas", workload.ref, summary, severity, since, (kubectl("describe", workload.ref),))


def autoscalers(context: RuleContext) -> Iterator[Finding]:
    cluster = context.cluster
    for scaler in cluster.all(Autoscaler, "HorizontalPodAutoscaler"):
        ref, target = ref_of(scaler), _target_of(scaler)
        steps, limited = (kubectl("edit", ref),), scaler.condition("ScalingLimited", "True")
        broken = scaler.condition("AbleToScale", "False") or scaler.condition("ScalingActive", "False")
        if cluster.lacks(target) or (broken and broken.reason == "FailedGetScale"):
            summary = f"{ref} scales the {target}, which does not exist"
            since = (broken and broken.last_transition_time) or cluster.changed(scaler) or scaler.created
            yield Finding(
                "reference", ref, summary, POSSIBLE if cluster.is_within(since, RECENT) else FAINT, since, steps
            )
        elif shown := broken or (limited if limited and limited.reason == "TooManyReplicas" else None):
            told = next(iter(cluster.events(scaler, shown.reason)), None)
            said, since = (
                shown.message or (told.message if told else ""),
                shown.last_transition_time or (told.first if told else None),
            )
            summary = f"{ref} cannot add pods (maxReplicas: {scaler.max_replicas}): {shown.reason}: {quoted(said)}"
            # A new pod has no metrics yet, and a workload with no pods has none at all.
            is_settled = shown is limited or not cluster.is_within(since, START_UP) or "missing request" in said
            is_news = is_settled and cluster.is_within(since, RECENT) and shown.reason != "ScalingDisabled"
            yield Finding("replicas", target, summary, POSSIBLE if is_news else FAINT, since, steps)


def _target_of(scaler: Autoscaler) -> Ref:
    return Ref(scaler.target.kind, scaler.namespace, scaler.target.name)
