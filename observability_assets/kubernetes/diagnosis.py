"""Runs the rules, and follows their findings upward to the few that cause the rest."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from observability_assets.kubernetes import thresholds
from observability_assets.kubernetes.context import RuleContext
from observability_assets.kubernetes.finding import Finding, SharedCause, earliest, kubectl, some
from observability_assets.kubernetes.rules import RULES
from observability_assets.kubernetes.thresholds import CERTAIN, FAINT, LATELY, LIKELY, POSSIBLE, RECENT
from observability_assets.kubernetes.versions import Ref, ref_of
from resources.sources.kubernetes.objects import Service

# What is blamed, and the kind of finding.
Key = tuple[Ref, str]
# A cause ranks this much above the worst of what follows from it.
LEAD = 0.05
_OF_THE_WORKLOAD = ("admission", "scheduling", "image", "volume", "probe", "resources", "crash", "replicas")


def diagnose(context: RuleContext) -> list[Finding]:
    """The worst finding of each kind on each object, the most severe first."""
    found = [_weighed(context, _borne_out(context, each)) for rule in RULES for each in rule(context)]
    found = _lifted(_with_callees(context, _lifted(found)))
    worst: dict[Key, Finding] = {}
    for each in sorted(found, key=lambda each: (-each.severity, each.blamed, each.summary)):
        first = worst.setdefault((each.blamed, each.kind), _with_rollback(context, each))
        worst[each.blamed, each.kind] = replace(first, affected=first.affected | each.affected)
    return _own_mistakes_first(_with_callers(context, each) for each in worst.values())


def _borne_out(context: RuleContext, found: Finding) -> Finding:
    lines = context.logs.naming(found.clues)
    lines = [each for each in lines if context.cluster.is_within(each.time, LATELY) and _is_about(each.workload, found)]
    if not lines:
        return found
    lines.sort(key=lambda each: each.workload.name != found.blamed.name)
    summary = f"{found.summary.rstrip('.')}. {lines[0].workload.name} logs: {lines[0].quote}"
    affected = found.affected | {each.workload for each in lines if each.workload.name != found.blamed.name}
    return replace(found, summary=summary, severity=CERTAIN if found.severity > FAINT else LIKELY, affected=affected)


def _is_about(writer: Ref, found: Finding) -> bool:
    """A workload's errors are full of its own name."""
    return writer.name != found.blamed.name or writer.name not in found.clues


def _weighed(context: RuleContext, found: Finding) -> Finding:
    """By how much of its workload is out of service."""
    workload = context.cluster.workloads.get(found.blamed)
    if not workload or found.severity <= FAINT or found.kind not in _OF_THE_WORKLOAD or not workload.wanted:
        return found
    serving = min(workload.ready / workload.wanted, 1)
    share = thresholds.BATCH if workload.is_batch else 1 - (1 - thresholds.STILL_SERVING) * serving
    return replace(found, severity=found.severity * share)


def _lifted(findings: Sequence[Finding]) -> list[Finding]:
    """Each cause that enough workloads share takes the place of their own findings."""
    sharing: dict[Key, list[tuple[SharedCause, Finding]]] = defaultdict(list)
    for each in (each for each in findings if each.severity > FAINT):
        for shared in each.upward:
            sharing[_key(shared.finding)].append((shared, each))
    causes: dict[Key, tuple[Finding, list[Finding]]] = {}
    for key, group in sharing.items():
        shared = min(group, key=lambda each: each[0].workloads)[0]
        followers = [each for _, each in group if each.blamed != shared.finding.blamed]
        is_shared = len({each.blamed for each in followers}) >= shared.workloads
        if is_shared and not (shared.workloads > 1 and _is_everywhere(shared, followers, sharing)):
            causes[key] = shared.finding, followers
    # A cause may itself follow from another. The topmost stands for both, unless they go round in a circle.
    below = {key: _below(key, causes) for key in causes}
    keys = {key: set(map(_key, followers)) for key, followers in below.items()}
    tops = [key for key in causes if all(other in keys[key] for other in causes if key in keys[other])]
    explained = {id(each) for key in tops for each in below[key]}
    return [
        *(_holding_up(causes[key][0], below[key]) for key in tops),
        *(_following(each) if id(each) in explained else replace(each, upward=()) for each in findings),
    ]


def _key(found: Finding) -> Key:
    return found.blamed, found.kind


def _below(top: Key, causes: Mapping[Key, tuple[Finding, list[Finding]]]) -> list[Finding]:
    """The findings that follow from it, at any remove."""
    found, waiting, seen = list[Finding](), [top], {top}
    while waiting:
        found += (followers := causes[waiting.pop()][1])
        waiting += (new := {_key(each) for each in followers if _key(each) in causes} - seen)
        seen |= new
    return found


def _holding_up(cause: Finding, followers: Sequence[Finding]) -> Finding:
    affected = {each.blamed for each in followers} - {cause.blamed}
    since = earliest(*(each.since for each in followers))
    is_fresh = cause.since and not (since and since - cause.since > RECENT)
    return replace(
        cause,
        summary=f"{cause.summary.rstrip('.')}. It holds up {some(each.name for each in affected)}",
        severity=min(max(each.severity for each in followers) + LEAD * min(len(affected), 2), 1),
        since=cause.since if is_fresh else since,
        affected=frozenset(affected.union(*(each.affected for each in followers))),
    )


def _is_everywhere(
    shared: SharedCause, followers: Sequence[Finding], sharing: Mapping[Key, list[tuple[SharedCause, Finding]]]
) -> bool:
    """What goes wrong on other nodes too is not one node's fault."""
    if shared.finding.kind != "node":
        return False
    elsewhere = (group for (ref, kind), group in sharing.items() if kind == "node" and ref != shared.finding.blamed)
    return any(each.kind == followers[0].kind and cause.workloads > 1 for group in elsewhere for cause, each in group)


def _following(found: Finding) -> Finding:
    return replace(found, severity=FAINT, upward=(), affected=frozenset(), may_follow=False)


def _with_callees(context: RuleContext, findings: Sequence[Finding]) -> list[Finding]:
    """A container that fails by itself may do so because of a Service that it names, in its settings or its log."""
    broken = {each.blamed: each for each in sorted(findings, key=lambda each: each.severity) if each.severity > FAINT}
    # A workload that a quota or a node holds up is down all the same.
    broken = {ref: each for each in broken.values() for ref in each.affected if each.kind != "routing"} | broken
    return [
        replace(each, upward=tuple(_callees(context, each, broken)))
        if each.may_follow and each.severity > FAINT
        else each
        for each in findings
    ]


def _callees(context: RuleContext, found: Finding, broken: dict[Ref, Finding]) -> Iterator[SharedCause]:
    cluster, caller = context.cluster, found.blamed
    named = {address.service for address in context.addresses_from(caller)}
    # Its log may name any Service of its namespace.
    near = map(ref_of, cluster.all(Service, namespace=caller.namespace) if context.logs.of(caller) else ())
    for ref in sorted({*named, *near, *context.resolvers}):
        if not (service := cluster.get(Service, ref)):
            continue
        lines = context.logs.naming([service.name, service.address.removeprefix("None")], [caller])
        is_called = lines or ref in named or ref in context.resolvers
        behind = [each.ref for each in cluster.behind(service)] if is_called else [caller]
        if caller in behind:
            continue
        is_out = not any(pod.is_ready for pod in cluster.selected(service))
        causes = [broken[each] for each in (ref, *(behind if is_out else ())) if each in broken]
        for cause in (each for each in causes if _came_first(context, each, found)):
            yield SharedCause(cause, workloads=1)
        if lines and not causes:
            blamed = behind[0] if behind else ref
            summary = f"Its callers fail, and name it. {caller.name} logs: {lines[0].quote}"
            yield SharedCause(Finding("crash", blamed, summary, POSSIBLE, None, (kubectl("logs", blamed),)))


def _came_first(context: RuleContext, cause: Finding, effect: Finding) -> bool:
    """Of two that crash and call each other, neither explains the other."""
    is_mutual = (cause.blamed, effect.blamed) in context.callers_and_callees
    is_later = cause.since and effect.since and cause.since > effect.since + LATELY
    return cause.blamed != effect.blamed and not is_later and not (cause.may_follow and is_mutual)


def _with_callers(context: RuleContext, found: Finding) -> Finding:
    """Errors that name a workload which has just gone down follow from that."""
    cluster = context.cluster
    if found.severity <= FAINT or not cluster.is_within(found.since, RECENT):
        return found
    down = (
        ref for ref in (found.blamed, *found.affected) if ref in cluster.workloads and not cluster.workloads[ref].ready
    )
    services = [each for ref in down for each in context.services_of(ref)]
    lines = context.logs.naming(name for each in services for name in (each.name, each.address.removeprefix("None")))
    return replace(found, affected=found.affected | ({each.workload for each in lines} - {found.blamed}))


def _with_rollback(context: RuleContext, found: Finding) -> Finding:
    """Going back is the quickest fix for what a rollout brought."""
    cluster = context.cluster
    workload = cluster.workloads.get(found.blamed)
    if not workload or workload.is_batch or not cluster.is_within(workload.template_since, RECENT):
        return found
    has_past = len(workload.parts) > 1 or any(each.is_rollout for each in cluster.changes_to(found.blamed))
    can_undo = has_past and found.blamed.kind in ("Deployment", "StatefulSet", "DaemonSet") and workload.wanted
    return replace(found, steps=(kubectl("rollout undo", found.blamed),)) if can_undo else found


def _own_mistakes_first(findings: Iterable[Finding]) -> list[Finding]:
    """A container that crashes and has an address that leads nowhere crashes because of that."""
    findings = list(findings)
    crashes = {each.blamed: each.severity for each in findings if each.may_follow}
    found = [
        replace(each, severity=min(max(each.severity, crashes[each.blamed] + LEAD), 1))
        if each.blamed in crashes and each.kind in ("reference", "routing") and each.severity > FAINT
        else each
        for each in findings
    ]
    return sorted(found, key=lambda each: -each.severity)
