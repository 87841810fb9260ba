"""OpenRCA's own scoring, and our answers in its terms."""

import re
from collections.abc import Collection, Sequence
from datetime import timedelta
from itertools import permutations

from observability_assets.detection.detectors import DETECTORS
from observability_assets.exam.case import Fault
from observability_assets.exam.keys.labels import reason_of
from observability_assets.ranking.causes import Suspect

TOLERANCE = timedelta(seconds=60)


def score(answers: Sequence[Fault], asked: Sequence[Fault]) -> float:
    """The share of points earned under the best pairing of answers to faults. The wrong number of them earns none."""
    if len(answers) != len(asked):
        return 0.0
    best = max(sum(map(_points, pairing, asked)) for pairing in permutations(answers))
    return best / sum(map(_points, asked, asked))


def _points(answer: Fault, fault: Fault) -> int:
    return sum(
        [
            fault.component is not None and answer.component == fault.component,
            fault.label is not None and answer.label == fault.label,
            fault.at is not None and answer.at is not None and abs(answer.at - fault.at) <= TOLERANCE,
        ]
    )


def answer_of(suspect: Suspect, labels: Collection[str]) -> Fault:
    """`labels` is the set's published list of reasons. Of those that mean ours, the evidence's words choose one."""
    lead = suspect.evidence[0]
    told = _words(f"{lead.summary} {'node' if suspect.component.service is None else 'container'}")
    told |= _words(" ".join(DETECTORS[lead.detector].keywords))
    fitting = sorted(label for label in labels if reason_of(label) == suspect.reason)
    label = max(fitting, key=lambda each: (len(_words(each) & told), -len(each)), default=None)
    return Fault(component=suspect.component.name, label=label, at=lead.onset)


def _words(text: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text)}
