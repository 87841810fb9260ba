"""An error template that is new, or much more frequent. Healthy systems log errors all the time."""

from collections.abc import Iterator

import numpy as np

from observability_assets.signals.deviation import excess
from observability_assets.signals.signal import Family, Look, Signal
from observability_assets.signals.telemetry import Telemetry
from observability_assets.signals.wording import number


def detect(telemetry: Telemetry, look: Look) -> Iterator[Signal]:
    panel = telemetry.logs
    if not panel.covers(look):
        return
    a_minute = (np.nansum(panel.usual("lines", look), axis=1) + 0.5) / panel.minutes(look.baseline).sum()
    rise = excess(panel.values("lines", look.window), np.outer(a_minute, panel.minutes(look.window)))
    for series in rise.unusual():
        if panel.keys["is_error"][series]:
            template = panel.key(series, "template")
            seen, usual = number(rise.observed[series]), number(round(rise.usual[series]))
            summary = f"{seen} error lines, where {usual} would be usual: {template}"
            yield rise.signal(series, panel, look, "error_log", Family.ERRORS, template, summary)
