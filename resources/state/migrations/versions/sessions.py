"""Browsers' sessions."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "sessions",
        sa.Column("cookie_hash", sa.Text, primary_key=True),
        sa.Column("token_proof", sa.Text, nullable=False),
        sa.Column("expires", sa.Double, nullable=False),
    )
