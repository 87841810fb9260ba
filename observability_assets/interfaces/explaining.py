"""A question about a metric, as a form or a tool asks it."""

from pydantic import BaseModel, Field

from observability_assets.detection.signal import comparison_of
from observability_assets.slices.metrics.explanation import MetricQuestion
from resources.config.clock import Window, parse_time_or_now
from resources.config.errors import InputError


class Asked(BaseModel):
    component: str = Field(description="A service with all its pods, or one pod or node.")
    metric: str = Field(description='A name, such as requests_total or requests_total{code="500"}.')
    per: str = Field(default="", description="A second metric, to divide the first by.")
    start: str = Field(description="The window's start, in ISO 8601…")
    end: str = Field(description="…and its end.")
    baseline_start: str = Field(default="", description="A period to compare with, in place of the hour before…")
    baseline_end: str = Field(default="", description="…and its end.")

    def question(self) -> MetricQuestion:
        if bool(self.baseline_start) != bool(self.baseline_end):
            raise InputError("give both the baseline's start and its end, or neither")
        window = Window(parse_time_or_now(self.start), parse_time_or_now(self.end))
        baseline = (
            Window(parse_time_or_now(self.baseline_start), parse_time_or_now(self.baseline_end))
            if self.baseline_end
            else None
        )
        return MetricQuestion(self.component, self.metric, self.per.strip() or None, comparison_of(window, baseline))
