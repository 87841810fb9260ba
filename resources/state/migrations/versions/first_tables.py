"""The ledger, cache and breakers, the spans, counts and audit, and a cluster's records."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _required(kind: type[sa.types.TypeEngine[Any]], names: str, **options: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False, **options) for name in names.split()]


def upgrade() -> None:
    op.create_table(
        "model_calls",
        *_required(sa.Integer, "id", primary_key=True),
        *_required(sa.Double, "at held_until", index=True),
        *_required(sa.Text, "tenant trace_id account role model request outcome"),
        *_required(sa.Integer, "input_tokens output_tokens"),
        sa.Column("cost", sa.Double),
    )
    op.create_table(
        "model_replies",
        *_required(sa.Text, "request", primary_key=True),
        *_required(sa.Double, "at", index=True),
        *_required(sa.Text, "reply"),
    )
    op.create_table(
        "breakers",
        *_required(sa.Text, "server model", primary_key=True),
        *_required(sa.Integer, "failures"),
        *_required(sa.Double, "open_until"),
    )
    op.create_table(
        "spans",
        *_required(sa.Text, "trace_id span_id", primary_key=True),
        *_required(sa.Text, "name"),
        *_required(sa.Double, "at", index=True),
        *_required(sa.JSON, "attributes"),
        sa.Column("parent_id", sa.Text),
        sa.Column("seconds", sa.Double),
        sa.Column("error", sa.Text),
    )
    op.create_table(
        "counts",
        *_required(sa.Text, "trace_id name labels", primary_key=True),
        *_required(sa.Double, "at", index=True),
        *_required(sa.Double, "value"),
    )
    op.create_table(
        "audit",
        *_required(sa.Integer, "id", primary_key=True),
        *_required(sa.Double, "at"),
        *_required(sa.Text, "tenant action"),
        *_required(sa.Text, "trace_id subject", index=True),
        *_required(sa.JSON, "detail"),
    )
    op.create_table(
        "records",
        *_required(sa.Text, "folder name", primary_key=True),
        *_required(sa.Double, "at"),
        sa.Column("text", sa.Text),
    )
