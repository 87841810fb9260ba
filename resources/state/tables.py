"""The state database's tables. A change here needs a migration. Times are seconds since 1970."""

from sqlalchemy import JSON, Column, Double, Integer, MetaData, Table, Text

METADATA = MetaData()

model_calls = Table(
    "model_calls",
    METADATA,
    Column("id", Integer, primary_key=True),
    Column("at", Double, nullable=False, index=True),
    Column("tenant", Text, nullable=False),
    Column("trace_id", Text, nullable=False),
    Column("account", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("request", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    # Until a call is settled, these are the most that it can come to.
    Column("input_tokens", Integer, nullable=False),
    Column("output_tokens", Integer, nullable=False),
    Column("cost", Double),
    # A process that dies gives up its place in flight by then.
    Column("held_until", Double, nullable=False, index=True),
)

model_replies = Table(
    "model_replies",
    METADATA,
    Column("request", Text, primary_key=True),
    Column("at", Double, nullable=False, index=True),
    Column("reply", Text, nullable=False),
)

breakers = Table(
    "breakers",
    METADATA,
    Column("server", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("failures", Integer, nullable=False),
    Column("open_until", Double, nullable=False),
)

spans = Table(
    "spans",
    METADATA,
    Column("trace_id", Text, primary_key=True),
    Column("span_id", Text, primary_key=True),
    Column("parent_id", Text),
    Column("name", Text, nullable=False),
    Column("at", Double, nullable=False, index=True),
    # Null while it runs, and for good if its process died.
    Column("seconds", Double),
    Column("error", Text),
    Column("attributes", JSON, nullable=False),
)

counts = Table(
    "counts",
    METADATA,
    # Empty for the total over all traces.
    Column("trace_id", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("labels", Text, primary_key=True),
    Column("at", Double, nullable=False, index=True),
    Column("value", Double, nullable=False),
)

audit = Table(
    "audit",
    METADATA,
    Column("id", Integer, primary_key=True),
    Column("at", Double, nullable=False),
    Column("tenant", Text, nullable=False),
    Column("trace_id", Text, nullable=False, index=True),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False, index=True),
    Column("detail", JSON, nullable=False),
)

sessions = Table(
    "sessions",
    METADATA,
    Column("cookie_hash", Text, primary_key=True),
    # Ties the session to the token that started it.
    Column("token_proof", Text, nullable=False),
    Column("expires", Double, nullable=False),
)

# A cluster's folders, manifests and other records. See storage/shared.py.
records = Table(
    "records",
    METADATA,
    Column("folder", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("at", Double, nullable=False),
    # Null for a folder.
    Column("text", Text),
)
