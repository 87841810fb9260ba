"""Confirmed incidents against the documents that fixed them, for retrieval to learn from."""

import re

from observability_assets.feedback.facts import loaded_lessons
from observability_assets.knowledge.adapting.pairs import Pair
from observability_assets.knowledge.glossary import spaced
from observability_assets.remediation.card import Lesson, Review
from resources.lake.reader import Reader

# A URL, a path or a file's name.
_LINK = re.compile(r"[^\s\"'`<>()\[\]]*\w[/.]\w[^\s\"'`<>()\[\],;]*(?<![.:])")


def pairs(reader: Reader) -> list[Pair]:
    return [
        Pair(
            query=_query(review, lesson),
            link=link,
            reason="" if lesson.reason == "unknown" else lesson.reason,
            known_at=review.known_at,
        )
        for review, lesson in sorted(loaded_lessons(reader), key=lambda each: each[0].known_at)
        for link in _links(review)
    ]


def _links(review: Review) -> list[str]:
    """Those in what is noted to have worked, and the approved card's source, unless something was disproved."""
    named = [link for note in review.worked for link in _LINK.findall(note)]
    is_vouched_for = review.action == "approved" and not review.disproved
    return list(dict.fromkeys([*named, *filter(None, [review.card.source if is_vouched_for else None])]))


def _query(review: Review, lesson: Lesson) -> str:
    """What was known before anyone had confirmed it."""
    card = review.card
    return ". ".join(filter(None, [card.component, card.reason, *card.evidence, *map(spaced, lesson.alert_rules)]))
