"""The simulated shop: its services, and what each request makes them do."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Operation:
    service: str
    name: str
    work_ms: float
    calls: tuple["Operation", ...] = ()
    # A database or provider that sends no telemetry of its own.
    outside: str | None = None


_PRICE = Operation("pricing", "Quote", 3)
_STOCK = Operation("inventory", "CheckStock", 4, outside="SELECT stock")
_PRODUCT = Operation("catalog", "GetProduct", 5, (_PRICE, _STOCK), outside="SELECT product")
_SUGGEST = Operation("recommendations", "Suggest", 14, (_PRODUCT,))
_SEARCH = Operation("search", "Find", 22, (_PRODUCT,))
_SESSION = Operation("accounts", "GetSession", 3, outside="GET session")
_CART = Operation("cart", "GetCart", 4, (_PRICE,), outside="GET cart")
_ORDER = Operation(
    "checkout",
    "PlaceOrder",
    11,
    (
        _CART,
        _STOCK,
        Operation("payments", "Charge", 9, (_SESSION,), outside="POST card provider"),
        Operation("shipping", "Book", 8, outside="POST carrier"),
        Operation("notifications", "SendReceipt", 6),
    ),
)

# Each page, with its share of the traffic.
PAGES = {
    Operation("storefront", "GET /product", 8, (_SESSION, _PRODUCT, _SUGGEST)): 0.4,
    Operation("storefront", "GET /search", 7, (_SESSION, _SEARCH)): 0.25,
    Operation("storefront", "GET /cart", 6, (_SESSION, _CART)): 0.15,
    Operation("storefront", "POST /order", 9, (_SESSION, _ORDER)): 0.2,
}


def _reached(operation: Operation) -> list[Operation]:
    return [operation, *(below for call in operation.calls for below in _reached(call))]


OPERATIONS = list(dict.fromkeys(operation for page in PAGES for operation in _reached(page)))
SERVICES = list(dict.fromkeys(operation.service for operation in OPERATIONS))
ENTRANCE = SERVICES[0]
NODES = ("node-a", "node-b", "node-c", "node-d")
REPLICAS = 2
REQUESTS_A_SECOND = 1.5

# What a healthy shop logs as errors all day.
BACKGROUND_ERRORS = {
    "accounts": "session token expired for user {}",
    "payments": "card declined by issuer, code {}",
    "search": "could not parse filter at position {}",
    "shipping": "address lookup failed for postcode {}",
}
