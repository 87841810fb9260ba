import os

from resources.lake.reader import Reader

# `ontoscope up` tells its runs where it serves.
WEB_URL_VARIABLE = "ONTOSCOPE_WEB_URL"


def incident_url(reader: Reader, incident_id: str) -> str | None:
    base = reader.home_settings.web.url or os.environ.get(WEB_URL_VARIABLE)
    return f"{base}/t/{reader.name}/incidents/{incident_id}" if base else None
