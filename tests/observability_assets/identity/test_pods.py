import pytest

from observability_assets.identity.pods import service_of
from resources.config.settings import TenantSettings


@pytest.mark.parametrize(
    ("component", "service"),
    [
        ("cart-7d9f8c6b5-x2x4k", "cart"),
        ("ts-order-other-service-68fb6fd887-2dw9k", "ts-order-other-service"),
        ("log-agent-x7k2p", "log-agent"),
        ("payment-gateway-proxy", "payment-gateway-proxy"),
        ("api-2", "api-2"),
    ],
)
def test_a_pod_resolves_to_its_service(component, service):
    assert service_of(component) == service


def test_a_tenants_own_pattern_comes_first():
    assert service_of("api-2", TenantSettings(pod_patterns=[r"(.+)-\d+"])) == "api"
