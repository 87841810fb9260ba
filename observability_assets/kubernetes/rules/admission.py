"""Pods that the API server refuses to create, and objects that a quota has kept out."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from observability_assets.kubernetes.cluster import Cluster, Workload
from observability_assets.kubernetes.context import RuleContext
from observability_assets.kubernetes.finding import Finding, SharedCause, kubectl, latest, namespace_ref, quoted
from observability_assets.kubernetes.matching import amount
from observability_assets.kubernetes.thresholds import CERTAIN, POSSIBLE, RECENT
from observability_assets.kubernetes.versions import Ref, ref_of
from resources.sources.kubernetes import objects
from resources.sources.kubernetes.objects import Quota, Service, Storage

_QUOTA = re.compile(r"(?:exceeded|failed|insufficient) quota(?: to match these scopes)?:? ?([\w.-]*)")
_ACCOUNT = re.compile(r'serviceaccount "([^"]+)" not found')
_WEBHOOK = re.compile(r"failed calling webhook.*?https://([\w-]+)\.([\w-]+)\.svc")
_NOT_THERE = re.compile(r"(?i)(PriorityClass|RuntimeClass).*(not found|was found)")
_COUNTED = {
    "Service": ("services", "count/services", "services.nodeports", "services.loadbalancers"),
    "PersistentVolumeClaim": ("persistentvolumeclaims", "count/persistentvolumeclaims"),
    "Secret": ("secrets", "count/secrets"),
    "ConfigMap": ("configmaps", "count/configmaps"),
}
USUAL_CLAIM = "10Gi"


def refused_pods(context: RuleContext) -> Iterator[Finding]:
    cluster = context.cluster
    for workload in cluster.workloads.values():
        for maker in _short_of_pods(cluster, workload)[-1:]:
            if refusal := _refusal(cluster, workload, maker):
                yield _finding(cluster, workload, *refusal)


def refused_services(context: RuleContext) -> Iterator[Finding]:
    """A new workload that declares ports and has no Service, where a quota allows no more."""
    cluster = context.cluster
    for workload in cluster.workloads.values():
        ref, has_ports = workload.ref, any(each.ports for each in workload.spec.containers)
        missing, is_new = ref._replace(kind="Service"), cluster.is_within(workload.template_since, RECENT)
        if (
            has_ports
            and is_new
            and ref.kind == "Deployment"
            and cluster.lacks(missing)
            and not context.services_of(ref)
        ):
            quota = keeping_out(cluster, missing)
            summary, since = f"{ref} has no Service", workload.template_since
            yield from [Finding("routing", ref, summary, POSSIBLE, since, upward=(quota,))] if quota else []


def keeping_out(cluster: Cluster, missing: Ref) -> SharedCause | None:
    """A quota that has no room for the missing object. Nothing records that it was refused."""
    for quota in cluster.all(Quota, "ResourceQuota", missing.namespace):
        for resource, hard in quota.hard.items():
            room = amount(hard) - amount(quota.used.get(resource))
            is_full = resource in _COUNTED.get(missing.kind, ()) and room < 1
            if missing.kind == "PersistentVolumeClaim" and resource.endswith("requests.storage"):
                stores = [*cluster.all(Storage, missing.kind, missing.namespace), *_free_volumes(cluster)]
                is_full = room < max(map(amount, [USUAL_CLAIM, *(each.size for each in stores)]))
            if is_full:
                used = f"{resource} {quota.used.get(resource, 0)} of {hard}"
                summary = f"{ref_of(quota)} has used {used}, which leaves no room for the missing {missing}"
                return SharedCause(_on_quota(ref_of(quota), summary), workloads=1)
    return None


def _free_volumes(cluster: Cluster) -> list[Storage]:
    return [each for each in cluster.all(Storage, "PersistentVolume") if each.phase == "Available"]


def _short_of_pods(cluster: Cluster, workload: Workload) -> list[objects.Workload]:
    """Of the workload and its parts, those that create pods and have too few."""
    makers = workload.parts or ([workload.object] if workload.object else [])
    return [each for each in makers if _made(cluster, workload, each) < _wanted(workload, each)]


def _wanted(workload: Workload, maker: objects.Workload) -> int:
    if maker.kind in ("Job", "CronJob"):
        return int(not (maker.condition("Complete", "True") or maker.condition("Failed", "True")))
    return workload.wanted if maker.replicas is None else maker.replicas


def _made(cluster: Cluster, workload: Workload, maker: objects.Workload) -> int:
    if workload.all_pods or cluster.knows("Pod", maker.namespace):
        return sum(
            maker is workload.object or bool(p.controller and p.controller.name == maker.name) for p in workload.pods
        )
    return workload.ready


def _refusal(cluster: Cluster, workload: Workload, maker: objects.Workload) -> tuple[str, datetime | None] | None:
    """What the API server last said, unless that has been put right since."""
    told = [(each.message, each.first) for each in cluster.events(maker, "FailedCreate")[:1]]
    for each in (maker, workload.object):
        if each and (failure := each.condition("ReplicaFailure", "True")) and failure.message:
            # The condition keeps its first message, so a later event says more.
            told.append((failure.message, failure.last_transition_time))
    for message, since in told:
        account = _ACCOUNT.search(message)
        if not (account and Ref("ServiceAccount", maker.namespace, account[1]) in cluster.versions):
            return message, told[-1][1] or since
    account_ref = Ref("ServiceAccount", maker.namespace, maker.template.service_account_name)
    if account_ref.name and cluster.lacks(account_ref) and maker.status:
        return f'serviceaccount "{account_ref.name}" not found', workload.template_since
    return None


def _finding(cluster: Cluster, workload: Workload, message: str, since: datetime | None) -> Finding:
    ref, said = workload.ref, quoted(message.removeprefix("(combined from similar events): "))
    found = Finding("admission", ref, f"{ref} cannot create pods: {said}", CERTAIN, since, (kubectl("edit", ref),))
    if _ACCOUNT.search(message) or _NOT_THERE.search(message):
        return replace(found, kind="reference")
    if quota := _QUOTA.search(message):
        quota_ref = Ref("ResourceQuota", ref.namespace, quota[1])
        shared = _on_quota(quota_ref, f"{quota_ref} keeps pods from being created: {said}")
        if known := cluster.get(Quota, quota_ref):
            shared = replace(shared, since=latest(cluster.changed(known), known.created))
        return replace(found, upward=(SharedCause(shared, workloads=1),))
    namespace = namespace_ref(ref.namespace)
    summary = f"The namespace {ref.namespace} refuses pods: {said}"
    shared = Finding("admission", namespace, summary, CERTAIN, None, (kubectl("describe", namespace),))
    if hook := _WEBHOOK.search(message):
        service_ref = Ref("Service", hook[2], hook[1])
        behind = cluster.behind(service) if (service := cluster.get(Service, service_ref)) else []
        blamed = behind[0].ref if behind else service_ref
        steps = (kubectl("describe", blamed),)
        shared = Finding(
            "admission", blamed, f"Its webhook keeps pods from being created: {said}", CERTAIN, None, steps
        )
        return replace(found, upward=(SharedCause(shared, workloads=1 if service else 2),))
    return replace(found, upward=(SharedCause(shared),))


def _on_quota(quota: Ref, summary: str) -> Finding:
    steps = kubectl("describe", quota), kubectl("edit", quota)
    return Finding("admission", namespace_ref(quota.namespace), summary, CERTAIN, None, steps)
