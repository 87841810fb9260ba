"""Confirmed incidents to tune on, and a stand-in for the model, for tests that run without PyTorch."""

import json
from dataclasses import dataclass, field

import pytest

from observability_assets.detection.signal import comparison_of
from observability_assets.feedback import confirmed
from observability_assets.ranking.window import Question
from observability_assets.tuning import extra, training
from resources.llm.messages import Reply
from tests.model import rows_in
from tests.telemetry import prepare_for_ranking, series, window

needs_extra = pytest.mark.skipif(not extra.is_installed(), reason="the extra `tuning` is not installed")


def confirm_busy_hours(tenant, count, first=0, cause="db"):
    """In each of so many hours the CPU of db soars at minute 31, and that of mail rises less."""
    hours, highs = range(first, first + count), {"db": 95, "mail": 60}
    values = {name: [None] * 60 * first + ([4] * 31 + [high] * 4 + [4] * 25) * count for name, high in highs.items()}
    prepare_for_ranking(tenant, metrics=[row for name in highs for row in series(name, "cpu", values[name])])
    questions = (Question(comparison_of(window(60 * hour + 30, 60 * hour + 35))) for hour in hours)
    confirmed.confirm(tenant, [confirmed.Confirmed(question=each, component=cause) for each in questions])


@dataclass
class StandIn:
    """A model names one component and cites the first row of another, or the same. An adapter holds the two names."""

    base: tuple = ("db", "mail")
    learns: tuple = ("db", "db")
    # The samples of each training run.
    runs: list = field(default_factory=list)

    def trained(self, base_model, samples):
        self.runs.append(samples)
        return json.dumps(self.learns).encode()

    def opened(self, base_model, adapter):
        named, cited = json.loads(adapter) if adapter else self.base

        def reply(request):
            row = min(rows_in({"messages": request.messages}), key=lambda row: row[1] != cited)
            text = json.dumps({"component": named, "reason": "cpu", "onset": row[2], "evidence": [row[0]]})
            return Reply(text=text, tool_calls=[], finish_reason="stop", input_tokens=0, output_tokens=0)

        return reply


def stand_in_for_training(monkeypatch):
    stand_in = StandIn()
    monkeypatch.setattr(training, "_trained", stand_in.trained)
    monkeypatch.setattr(training, "_opened", stand_in.opened)
    return stand_in
