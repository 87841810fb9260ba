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
    window = panel.values("lines", look.window)
    # Pods come and go, so the usual rate is the service's, shared among the pods that write the line now.
    before = panel.among_replicas(np.nansum(panel.values("lines", look.baseline), axis=1))
    writers = np.maximum(panel.among_replicas(np.isfinite(window).max(axis=1) * 1.0), 1)
    a_minute = (before + 0.5) / writers / panel.minutes(look.baseline).sum()
    rise = excess(window, np.outer(a_minute, panel.minutes(look.window)))
    for series in rise.unusual():
        if panel.keys["is_error"][series]:
            template = panel.key(series, "template")
            seen, usual = number(rise.observed[series]), number(round(rise.usual[series]))
            example = telemetry.commonest_line(panel.key(series, "component"), template, look.window)
            summary = f"{seen} error lines, where {usual} would be usual: {example}"
            yield rise.signal(series, panel, look, "error_log", Family.ERRORS, template, summary)
