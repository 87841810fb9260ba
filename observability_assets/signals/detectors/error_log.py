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
            yield Signal(
                detector="error_log",
                family=Family.ERRORS,
                component=panel.component(series),
                subject=template,
                onset=panel.start_of(look.window, rise.onset[series]),
                detected_at=look.window.end,
                severity=rise.severity(series),
                summary=f"{number(rise.observed[series])} error lines, "
                f"where {number(round(rise.usual[series]))} would be usual: {template}",
            )
