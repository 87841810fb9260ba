"""The words that estates are drawn from."""

NAMESPACES = ["shop", "prod", "platform", "core", "market"]
GATEWAYS = ["gateway", "edge", "storefront", "web-bff", "public-api", "frontend"]
SUBJECTS = [
    *("order", "cart", "invoice", "booking", "listing", "quote", "profile", "shipment", "payment", "review"),
    *("ticket", "wallet", "coupon", "claim", "report", "contract", "device", "product", "refund", "document"),
]
SERVICE_FORMS = ["{}s", "{}-service", "{}-api", "{}service", "{}-svc"]
CONSUMERS = ["notifier", "mailer", "fulfilment-worker", "indexer", "dispatcher", "ledger-writer"]
SHARED_DATABASES = ["main-db", "pg-primary", "coredb", "maindata", "oltp"]
PRIVATE_DATABASES = ["archive-db", "ledgerdb", "history-store", "auditdata"]
COMMON_TABLES = ["accounts", "members", "entitlements", "organisations"]
CACHES = ["redis-main", "hot-cache", "sessions-redis", "lookaside"]
BROKERS = ["kafka", "events-broker", "bus"]
TOPICS = ["events.v1", "jobs", "outbox", "activity-stream"]
PROVIDERS = ["textwave", "paylane", "taxwise", "geofind", "riskscore", "postbird", "shipfast"]
PLATFORMS = ["config-store", "egress-proxy", "secrets-vault", "mesh-policy", "internal-dns"]
REGIONS = ["eu-west-1", "us-east-2", "ap-south-1", "europe-west4-", "us-central1-"]
CUSTOMERS = [
    *("acme", "globex", "initech", "umbrella", "hooli", "stark", "wayne", "wonka", "tyrell", "soylent", "vandelay"),
    *("cyberdyne", "aperture", "oscorp", "dunder", "gringotts", "monarch", "nakatomi", "pied-piper", "sterling"),
]
PLANS = [["free", "pro", "enterprise"], ["basic", "team", "business"], ["bronze", "silver", "gold"]]
CLIENTS = ["web", "ios", "android"]
COUNTRIES = ["DE", "US", "GB", "FR", "BR", "IN"]
FLAGS = ["new-pricing", "fast_path", "batch-reads", "ranker_v2", "async-writes", "compact-json", "strict_checks"]
USUAL_VARIANTS = ["control", "classic"]
NEW_VARIANTS = ["treatment", "v2", "rewrite"]
KEYS = {
    "customer": ["customer.id", "tenant.id", "app.customer", "org", "account_id"],
    "plan": ["customer.plan", "app.tier", "plan", "subscription.level"],
    "user": ["enduser.id", "user.id", "app.user_id"],
    "request": ["request.id", "http.request.header.x-request-id", "correlation_id"],
    "session": ["session.id", "app.session", "sid"],
    "client": ["client.platform", "app.client", "device.os"],
    "country": ["geo.country.iso_code", "app.country", "market"],
    "flag": ["feature_flag.{}", "app.flag.{}", "ff.{}"],
}
HARMLESS_CHANGES = [
    ("grafana", "config", "Add a panel to the capacity dashboard"),
    ("wiki", "config", "Update the on-call handbook"),
    ("ci-runners", "config", "Raise the build cache's size"),
    (None, "config", "Rotate the office wifi password"),
    (None, "deploy", "Publish the marketing site's new blog post"),
]
