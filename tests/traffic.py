"""Made-up requests with attributes: eight healthy minutes, then three that a test may spoil."""

import json
from random import Random

from observability_assets.detection.signal import comparison_of
from observability_assets.ranking.window import Question, rank_window
from tests.telemetry import prepare_for_ranking, span, window

START, END, A_MINUTE = 8, 11, 40
QUESTION = Question(comparison_of(window(START, END)))


class Request:
    def __init__(self, minute):
        self.minute, self.is_late, self.spans = minute, minute >= START, []
        self.rng = Random(minute)

    def add(self, component, operation, kind="server", parent=None, ms=10, failed=False, after=0, **attributes):
        """In a key with no `.`, `_` stands for it. Returns the span's id."""
        name, said = (
            f"s{len(self.spans)}",
            {key if "." in key else key.replace("_", "."): value for key, value in attributes.items()},
        )
        columns = {"kind": kind, "status": "error" if failed else "ok", "attributes": json.dumps(said)}
        time, trace, service = self.minute + after / 60, f"t{self.minute}", component.partition("@")[0]
        self.spans.append(span(time, component, name, ms, parent, trace, operation, service=service, **columns))
        return name

    def calling(self, component, operation, ms=5, failed=False, **attributes):
        """A server span that does nothing but make this call."""
        served = self.add(component, "GET /", ms=ms + 3, failed=failed)
        return self.add(component, operation, "client", served, ms, failed, **attributes)


def spans_of(play):
    requests = [Request(number / A_MINUTE) for number in range(END * A_MINUTE)]
    for request in requests:
        play(request)
    return [each for request in requests for each in request.spans]


def answer_to(tenant, play, **tables):
    prepare_for_ranking(tenant, spans=spans_of(play), **tables)
    return rank_window(tenant, QUESTION)


def summaries(answer):
    return [answer.evidence[key].summary for key in answer.causes[0].evidence]
