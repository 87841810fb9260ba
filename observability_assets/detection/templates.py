"""Groups masked log lines into templates, in the manner of Drain."""

from collections import defaultdict
from collections.abc import Iterable

from observability_assets.detection.thresholds import TEMPLATE_LIKENESS

# Bounds the cost of a log whose every line is different.
TEMPLATES_COMPARED = 200


def first_of_template(patterns: Iterable[str]) -> list[str]:
    """For each pattern, the first one seen of its template. Later patterns never regroup earlier ones."""
    by_length: dict[int, list[tuple[str, list[str]]]] = defaultdict(list)
    firsts = []
    for pattern in patterns:
        words = pattern.split()
        known = by_length[len(words)]
        scored = ((_likeness(words, other), first) for first, other in known[-TEMPLATES_COMPARED:])
        likeness, first = max(scored, key=lambda pair: pair[0], default=(0.0, pattern))
        if likeness < TEMPLATE_LIKENESS:
            first = pattern
            known.append((pattern, words))
        firsts.append(first)
    return firsts


def _likeness(words: list[str], other: list[str]) -> float:
    # Masked words agree everywhere, so they say nothing.
    pairs = [(ours, theirs) for ours, theirs in zip(words, other, strict=True) if "#" not in ours or "#" not in theirs]
    return sum(ours == theirs for ours, theirs in pairs) / len(pairs) if pairs else float(words == other)
