import pytest

from observability_assets.identity.directory import Directory, Entity, Listing
from observability_assets.identity.linking import Ladder, Line
from observability_assets.identity.naming import Naming
from resources.config.settings import TenantSettings
from tests.telemetry import at

SEEN = ("cart", "search", "cache", "order", "orders-db", "gateway", "paymentservice")
LISTING = Listing("secrets-vault", "service", None, "key store", *[None] * 7)


@pytest.mark.parametrize(
    ("summary", "names"),
    [
        ("Tighten the default policy of secrets-vault", "secrets-vault"),
        ("Rotate the Key Store's root token", "secrets-vault"),
        ("Move the monkey store", ""),
        ("Cart: raise the pool's size", "cart"),
        ("Roll out registry.example/cart:1.4.2", "cart"),
        ("Set cart.pool_size=5", "cart"),
        ("Ship cart-1.4.2", "cart"),
        ("Fix the cartography job and cart-legacy", ""),
        ("Deploy the Payment Service", "paymentservice"),
        ("Vacuum the orders db", "orders-db"),
        ("Restart the gateway", "gateway"),
        ("Raise search timeout to 2 s", "search"),
        ("Try search v2", "search"),
        ("Raise the build cache's size", ""),
        ("Add search tips in order to help", ""),
    ],
)
def test_a_change_is_matched_by_what_it_names(summary, names):
    directory = Directory("shop", [LISTING], Naming(("kubernetes", "fqdn"), ()))
    ladder = Ladder(directory, TenantSettings(), [(Entity(name, "service"), at(0)) for name in SEEN])
    assert [each.name for each in ladder.link(Line(at(5), summary, is_change=True)).entities] == names.split()
