"""Claims that are not bound, and volumes that cannot be written."""

import re
from collections.abc import Iterator, Sequence

from observability_assets.detection.signal import Family
from observability_assets.kubernetes.cluster import Cluster, Workload
from observability_assets.kubernetes.context import RuleContext
from observability_assets.kubernetes.finding import Finding, kubectl, quoted
from observability_assets.kubernetes.matching import amount, matches
from observability_assets.kubernetes.thresholds import CERTAIN, FAINT, POSSIBLE, PROMPTLY, START_UP
from observability_assets.kubernetes.versions import Ref, ref_of
from resources.sources.kubernetes.objects import Container, Pod, Storage

_FILE_TROUBLE = re.compile(r"(?i)permission denied|read-only file system|no space left|operation not permitted|EACCES")


def is_about_a_mount(text: str, containers: Sequence[Container]) -> bool:
    """A program that works in its data folder names files by relative paths."""
    mounts = [
        each.mount_path for box in containers for each in box.volume_mounts if "serviceaccount" not in each.mount_path
    ]
    has_other_path = re.search(r"[\s'\"]/\w", text) and not any(path in text for path in mounts)
    return bool(mounts and _FILE_TROUBLE.search(text) and not has_other_path)


def unwritable(context: RuleContext) -> Iterator[Finding]:
    """A database may stay up, and refuse every write."""
    for workload in context.cluster.workloads.values():
        if workload.pods and any(each.claim for each in workload.spec.volumes):
            lines = (each for each in context.logs.of(workload.ref) if context.cluster.is_within(each.time, START_UP))
            if len(found := [each for each in lines if is_about_a_mount(each.text, workload.spec.containers)]) > 1:
                summary = f"{workload.ref} cannot use its volume. Its log says: {found[0].quote}"
                steps = (kubectl("edit", workload.ref),)
                yield Finding("volume", workload.ref, summary, POSSIBLE, found[-1].time, steps, Family.DISK)


def unbound_claim(cluster: Cluster, workload: Workload, pod: Pod) -> Finding | None:
    names = (Ref("PersistentVolumeClaim", pod.namespace, each.claim) for each in pod.spec.volumes if each.claim)
    for claim in filter(None, (cluster.get(Storage, name) for name in names)):
        if claim.phase in ("Pending", "Lost") or claim.deleted:
            ref, why = ref_of(claim), next(_reasons(cluster, claim), "")
            state = "being deleted" if claim.deleted else claim.phase
            summary = f"Pod {pod.name} waits for the {ref}, which is {state}" + (f": {why}" if why else "")
            # A provisioner that has been asked takes a while.
            patience = START_UP if cluster.events(claim, "Provisioning", "ExternalProvisioning") else PROMPTLY
            is_early = not why and state == "Pending" and cluster.is_within(cluster.born(pod), patience)
            steps = kubectl("describe", ref), kubectl("get", Ref("PersistentVolume,StorageClass", "", ""))
            return Finding("volume", workload.ref, summary, FAINT if is_early else CERTAIN, cluster.born(pod), steps)
    return None


def _reasons(cluster: Cluster, claim: Storage) -> Iterator[str]:
    yield from (quoted(each) for each in cluster.events(claim))
    if claim.storage_class and cluster.lacks(Ref("StorageClass", "", claim.storage_class)):
        yield f"its storageClassName is {claim.storage_class}, which does not exist"
    unprovisioned = cluster.events(claim, "FailedBinding")
    if claim.volume_name or not claim.storage_class or unprovisioned:
        volumes = [each for each in cluster.all(Storage, "PersistentVolume") if claim.volume_name in ("", each.name)]
        misfits = [(list(_misfits(claim, each)), each.name) for each in volumes]
        wrong, name = min(misfits, key=lambda each: len(each[0]), default=([], ""))
        if wrong:
            yield f"the nearest volume, {name}, {' and '.join(wrong)}"
    yield from (quoted(each) for each in unprovisioned)


def _misfits(claim: Storage, volume: Storage) -> Iterator[str]:
    if volume.claim and (volume.claim.namespace, volume.claim.name) != (claim.namespace, claim.name):
        yield f"is taken by the claim {volume.claim.namespace}/{volume.claim.name}"
    elif volume.phase in ("Released", "Failed"):
        yield f"is {volume.phase}"
    if (volume.storage_class or "") != (claim.storage_class or ""):
        yield f'has the class "{volume.storage_class or ""}", not "{claim.storage_class or ""}"'
    if amount(volume.size) < amount(claim.size):
        yield f"has {volume.size}, not {claim.size}"
    if not set(claim.access_modes) <= set(volume.access_modes):
        yield f"is {', '.join(volume.access_modes)}, not {', '.join(claim.access_modes)}"
    if claim.selector and not matches(claim.selector, volume.labels):
        yield "lacks the labels that the claim selects"
