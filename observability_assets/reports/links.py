import os

from resources.lake.tenant import Tenant

# `ontoscope up` tells its runs where it serves.
WEB_URL_VARIABLE = "ONTOSCOPE_WEB_URL"


def incident_url(tenant: Tenant, incident_id: str) -> str | None:
    base = tenant.home.settings.web.url or os.environ.get(WEB_URL_VARIABLE)
    return f"{base}/t/{tenant.name}/incidents/{incident_id}" if base else None
