"""Containers that have started, and then crash, run out of memory or fail their probes."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

from observability_assets.detection.signal import Family
from observability_assets.kubernetes.cluster import Cluster, Workload
from observability_assets.kubernetes.context import RuleContext
from observability_assets.kubernetes.finding import Finding, SharedCause, earliest, kubectl, latest, quoted
from observability_assets.kubernetes.rules import nodes, volumes
from observability_assets.kubernetes.rules.start_up import out_of_memory
from observability_assets.kubernetes.thresholds import (
    CERTAIN,
    FAINT,
    FIRST_BACK_OFF,
    LATELY,
    LIKELY,
    MAX_BACK_OFF,
    POSSIBLE,
    PROMPTLY,
    START_UP,
    STARTING,
)
from observability_assets.kubernetes.versions import ref_of
from resources.sources.kubernetes.objects import Container, ContainerStatus, Event, Pod, Probe, State

_WRONG_PROTOCOL = re.compile(
    r"(?i)malformed HTTP|HTTP/1.x transport|HTTP response to HTTPS|tls:|unimplemented|code: 40[0-5]"
)
_TIMEOUT = re.compile(r"(?i)time.?out|deadline exceeded|no route to host")
_HEAP = re.compile(r"OutOfMemoryError|heap out of memory|runtime: out of memory")
# A program that is told to stop ends with one of these, and one that fails by itself mostly with 1.
_STOPPED = (0, 2, 137, 143)


def failing(context: RuleContext, workload: Workload, pod: Pod) -> Finding | None:
    found = []
    for statuses, containers in ((pod.init_statuses, pod.spec.init_containers), (pod.statuses, pod.spec.containers)):
        for status in statuses:
            container = next((each for each in containers if each.name == status.name), Container(name=status.name))
            is_init = statuses is pod.init_statuses
            if is_init and status.terminated and not status.terminated.exit_code:
                continue
            found += [_restarting(context, workload, pod, container, status)]
            found += [_about_to_be_killed(context.cluster, workload, pod, container, status)]
            found += [
                _waiting_for(context, workload, pod, status)
                if is_init
                else _unready(context.cluster, workload, pod, container, status)
            ]
    return max(filter(None, found), key=lambda each: each.severity, default=None)


def _restarting(
    context: RuleContext, workload: Workload, pod: Pod, container: Container, status: ContainerStatus
) -> Finding | None:
    cluster, end = context.cluster, status.terminated or status.last_exit
    is_looping = status.waiting and status.waiting.reason == "CrashLoopBackOff"
    if not (end or is_looping) or (workload.is_batch and status.terminated and not status.terminated.exit_code):
        return None
    end = end or State()
    if status.running and not cluster.is_within(end.finished_at or status.running.started_at, LATELY):
        return None
    times = f"restarted {status.restart_count} time{'' if status.restart_count == 1 else 's'}"
    summary = f"Container {status.name} of Pod {pod.name} has {times}; it last ended with {end.reason or 'an error'}"
    summary += f", exit code {end.exit_code}" + (f": {quoted(end.message)}." if end.message else ".")
    steps = (kubectl("logs", ref_of(pod), f"--container={status.name}", "--previous"),)
    severity, since = _severity(cluster, status, end), _looping_since(cluster, pod, status, end)
    found = Finding("crash", workload.ref, summary, severity, since, steps, Family.RESTARTS, may_follow=True)
    if end.reason == "OOMKilled" or "OOM-killed" in end.message:
        return out_of_memory(replace(found, severity=max(severity, POSSIBLE)), container)
    if killing := _killing_probe(cluster, pod, container, status, end):
        probed = _probed(cluster, found, pod, container, *killing)
        is_ongoing = killing[1].count >= killing[0].failure_threshold and _is_current(cluster, killing[1], status)
        is_ongoing |= not status.ready
        is_certain = severity > FAINT and not probed.may_follow
        return replace(probed, severity=CERTAIN if is_certain else max(severity, LIKELY if is_ongoing else 0))
    return _with_last_words(context, found, container)


def _severity(cluster: Cluster, status: ContainerStatus, end: State) -> float:
    """A container that has outlived its last run may only have been waiting for something else to start."""
    if not status.running:
        return CERTAIN if status.restart_count > 1 or status.waiting else POSSIBLE
    began, ended = status.running.started_at or cluster.now, end.finished_at or cluster.now
    has_outlived = cluster.now - began > 1.5 * (ended - (end.started_at or ended)) + PROMPTLY / 2
    if status.restart_count < 2:
        return FAINT
    return LIKELY if not status.ready else FAINT if has_outlived else LIKELY if status.restart_count > 2 else POSSIBLE


def _looping_since(cluster: Cluster, pod: Pod, status: ContainerStatus, end: State) -> datetime | None:
    """Kubernetes keeps only the last exit. Each one before it took a run and a back-off."""
    last = end.finished_at or cluster.now
    run = min(last - (end.started_at or last), LATELY)
    count = min(status.restart_count, 10**6)
    doubling = [min(FIRST_BACK_OFF * 2**number, MAX_BACK_OFF) for number in range(min(count, 6))]
    waits = sum(doubling, MAX_BACK_OFF * (count - len(doubling)))
    first = last - waits - run * count if count > 1 else last
    return latest(first, cluster.born(pod))


def _probe_events(cluster: Cluster, pod: Pod, name: str) -> list[Event]:
    return [each for each in cluster.events(pod, "Unhealthy", "ProbeError") if each.message.startswith(name)]


def _is_current(cluster: Cluster, event: Event, status: ContainerStatus) -> bool:
    started = status.running.started_at if status.running else None
    return cluster.is_within(event.last, PROMPTLY) and not (started and event.last and event.last <= started)


def _killing_probe(
    cluster: Cluster, pod: Pod, container: Container, status: ContainerStatus, end: State
) -> tuple[Probe, Event] | None:
    for name, probe in (("Liveness", container.liveness_probe), ("Startup", container.startup_probe)):
        failures = _probe_events(cluster, pod, name)
        kills = [
            each for each in cluster.events(pod, "Killing") if f"{status.name} failed {name.lower()}" in each.message
        ]
        has_failed = probe and sum(each.count for each in failures) >= probe.failure_threshold
        if kills or (has_failed and end.exit_code in _STOPPED):
            return probe or Probe(), (failures or kills)[0]
    return None


def _about_to_be_killed(
    cluster: Cluster, workload: Workload, pod: Pod, container: Container, status: ContainerStatus
) -> Finding | None:
    """A liveness probe that is set up wrongly need not have restarted anything yet."""
    events = [each for each in _probe_events(cluster, pod, "Liveness") if _is_current(cluster, each, status)]
    if not (events and container.liveness_probe):
        return None
    summary = f"Container {status.name} of Pod {pod.name} is failing its liveness probe."
    found = Finding("probe", workload.ref, summary, LIKELY, events[0].first, may_follow=True)
    found = _probed(cluster, found, pod, container, container.liveness_probe, events[0])
    return None if found.may_follow else found


def _unready(
    cluster: Cluster, workload: Workload, pod: Pod, container: Container, status: ContainerStatus
) -> Finding | None:
    if status.ready or not status.running:
        return None
    probe = container.readiness_probe or container.startup_probe or Probe()
    events = _probe_events(cluster, pod, "Readiness") or _probe_events(cluster, pod, "Startup")
    started, ready = status.running.started_at, pod.condition("Ready", "False")
    since = (ready and ready.last_transition_time) or earliest(*(each.first for each in events)) or started
    summary = f"Container {status.name} of Pod {pod.name} runs, but is not ready."
    found = Finding("probe", workload.ref, summary, LIKELY, since, may_follow=True)
    found = _probed(cluster, found, pod, container, probe, events[0] if events else None)
    failures = sum(each.count for each in events)
    if events and not found.may_follow:
        return replace(found, severity=CERTAIN if failures >= probe.failure_threshold else POSSIBLE)
    if not cluster.is_within(started, _allowance(container)):
        return found
    # A program that is still starting refuses connections. One that answers wrongly, again and again, has started.
    is_answering = events and "refused" not in events[0].message and failures > probe.failure_threshold
    return replace(found, severity=POSSIBLE if is_answering else STARTING if failures > 1 else FAINT)


def _allowance(container: Container) -> timedelta:
    seconds = container.readiness_probe.initial_delay_seconds if container.readiness_probe else 0
    if first := container.startup_probe:
        seconds += first.initial_delay_seconds + first.period_seconds * first.failure_threshold
    return START_UP + timedelta(seconds=min(max(seconds, 0), 3600))


def _probed(
    cluster: Cluster, found: Finding, pod: Pod, container: Container, probe: Probe, event: Event | None
) -> Finding:
    summary = f"{found.summary} {quoted(event.message)}" if event else found.summary
    found = replace(found, kind="probe", summary=summary, steps=(kubectl("edit", found.blamed),))
    ports = [each for one in pod.spec.containers for each in one.ports]
    others = (each.port for each in (container.readiness_probe, container.liveness_probe) if each)
    is_declared = any(probe.port in (each.container_port, each.name) for each in ports)
    # A port for health checks alone is often not declared, but then both probes use it.
    if probe.port and ports and not is_declared and [*others].count(probe.port) < 2:
        declared = ", ".join(str(each.container_port) for each in ports)
        summary = f"{summary.rstrip('.')}. The probe's port is {probe.port}, and the pod declares {declared}."
        return replace(found, summary=summary, may_follow=False)
    if event and _WRONG_PROTOCOL.search(event.message):
        return replace(found, may_follow=False)
    if event and _TIMEOUT.search(event.message) and len(cluster.pods_on(pod.spec.node_name)) < len(cluster.all(Pod)):
        summary = f"Probes time out on {pod.spec.node_name}: {quoted(event.message)}"
        shared = nodes.on_node(pod.spec.node_name, summary, LIKELY, None, Family.NETWORK)
        return replace(found, upward=(SharedCause(shared),))
    return found


def _waiting_for(context: RuleContext, workload: Workload, pod: Pod, status: ContainerStatus) -> Finding | None:
    """An init container that never ends is mostly waiting for something that it calls."""
    started = status.running.started_at if status.running else None
    if not started or pod.condition("Initialized", "True") or context.cluster.is_within(started, MAX_BACK_OFF):
        return None
    summary = f"Init container {status.name} of Pod {pod.name} has run since {started:%H:%M:%S}, and has not ended."
    steps = (kubectl("logs", ref_of(pod), f"--container={status.name}"),)
    return Finding("crash", workload.ref, summary, POSSIBLE, started, steps, may_follow=True)


def _with_last_words(context: RuleContext, found: Finding, container: Container) -> Finding:
    for line in context.logs.of(found.blamed):
        told = replace(found, summary=f"{found.summary} Its log says: {line.quote}")
        if volumes.is_about_a_mount(line.text, [container]):
            steps = (*found.steps, kubectl("edit", found.blamed))
            return replace(told, kind="volume", steps=steps, family=Family.DISK, may_follow=False)
        if _HEAP.search(line.text):
            return out_of_memory(told, container)
    last = context.logs.last_words(found.blamed)
    return replace(found, summary=f"{found.summary} Its log says: {last.quote}") if last else found
