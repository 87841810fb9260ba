"""Kubernetes' own arithmetic: selectors, tolerations and quantities."""

import re

from resources.sources.kubernetes.objects import Labels, Node, PodSpec, Requirement, Selector, Taint

_UNITS = {
    **{"": 1.0, "n": 1e-9, "u": 1e-6, "m": 1e-3},
    **{unit: 1000.0**power for power, unit in enumerate("kMGTPE", 1)},
    **{f"{unit}i": 1024.0**power for power, unit in enumerate("KMGTPE", 1)},
}
_QUANTITY = re.compile(r"(\d+\.?\d*|\.\d+)(?:([eE][-+]?\d{1,2})|([a-zA-Z]*))")


def amount(quantity: str | None) -> float:
    """0 if it is not given, or makes no sense."""
    found = _QUANTITY.fullmatch(quantity or "")
    return float(found[1] + (found[2] or "")) * _UNITS.get(found[3] or "", 0) if found else 0.0


def request(spec: PodSpec, resource: str) -> float:
    """A container with only a limit requests that. Init containers run one at a time, before the rest."""
    init, main = (
        [amount(each.requests.get(resource) or each.limits.get(resource)) for each in containers]
        for containers in (spec.init_containers, spec.containers)
    )
    return max([sum(main), *init])


def has_labels(labels: Labels, wanted: Labels) -> bool:
    return wanted.items() <= labels.items()


def matches(selector: Selector, labels: Labels) -> bool:
    return has_labels(labels, selector.match_labels) and all(
        _meets(each, labels) for each in selector.match_expressions
    )


def may_choose(spec: PodSpec, node: Node) -> bool:
    """By its node selector and required affinity."""
    terms = spec.node_affinity
    return has_labels(node.labels, spec.node_selector) and (not terms or any(matches(t, node.labels) for t in terms))


def untolerated(spec: PodSpec, node: Node) -> list[Taint]:
    cordon = [Taint(key="node.kubernetes.io/unschedulable", effect="NoSchedule")] if node.unschedulable else []
    return [
        taint
        for taint in (*cordon, *node.taints)
        if taint.effect != "PreferNoSchedule" and not any(_tolerates(each, taint) for each in spec.tolerations)
    ]


def as_text(labels: Labels) -> str:
    return ",".join(f"{key}={value}" for key, value in sorted(labels.items()))


def _tolerates(toleration: Taint, taint: Taint) -> bool:
    is_same = toleration.operator == "Exists" or toleration.value == taint.value
    return toleration.effect in ("", taint.effect) and toleration.key in ("", taint.key) and is_same


def _meets(requirement: Requirement, labels: Labels) -> bool:
    value, wanted = labels.get(requirement.key), requirement.values
    if requirement.operator in ("Gt", "Lt"):
        difference = amount(value) - amount(wanted[0] if wanted else None)
        return value is not None and (difference > 0 if requirement.operator == "Gt" else difference < 0)
    outcomes = {"In": value in wanted, "NotIn": value not in wanted, "Exists": value is not None}
    return outcomes.get(requirement.operator, value is None)
