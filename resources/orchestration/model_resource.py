import dagster as dg

from resources.lake.tenant import Tenant
from resources.llm.gateway import Gateway, gateway_for


class ModelResource(dg.ConfigurableResource["ModelResource"]):
    """The gateway to the model at $LLM_BASE_URL. Its key is no part of a run's config, so the UI never shows it."""

    def gateway(self, tenant: Tenant) -> Gateway | None:
        return gateway_for(tenant)
