"""Label reports, and add their keys, their bundles and rechecks. `storage.upgrading` then fills in the old reports."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("reports", sa.Column("model", sa.Text))
    op.add_column("reports", sa.Column("version", sa.Text))
    op.add_column("reports", sa.Column("registered_at", sa.BigInteger))
    op.add_column("reports", sa.Column("thin", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("reports", sa.Column("policy_choice", sa.Text))
    op.add_column("reports", sa.Column("options", sa.JSON))
    op.add_column("reports", sa.Column("implied_key", sa.Text))
    op.add_column("reports", sa.Column("attestation", sa.Text))
    op.add_column("reports", sa.Column("has_bundle", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("reports", sa.Column("newest_of", sa.Text))
    op.add_column("reports", sa.Column("indexed", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_index("ix_reports_implied_key", "reports", ["implied_key"])
    op.create_index("ix_reports_indexed", "reports", ["indexed"])
    op.create_index("ix_reports_newest_of", "reports", ["newest_of", "created_at"])
    op.create_index("ix_reports_model", "reports", ["model", "created_at"])
    op.create_table(
        "bundles",
        sa.Column("report_id", sa.Text, sa.ForeignKey("reports.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "report_keys",
        sa.Column("report_id", sa.Text, sa.ForeignKey("reports.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("key", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("audience", sa.Text, nullable=False),
        sa.Index("ix_report_keys_key", "key", "report_id"),
        sa.Index("ix_report_keys_audience", "key", "audience", "report_id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "rechecks",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("submitter", sa.Text, nullable=False),
        sa.Column("by_admin", sa.Boolean, nullable=False),
        sa.Column("model", sa.Text),
        sa.Column("versions", sa.Text, nullable=False),
        sa.Column("policy", sa.Text),
        sa.Column("options", sa.JSON, nullable=False),
    )
    op.create_table(
        "recheck_items",
        sa.Column("recheck_id", sa.Text, sa.ForeignKey("rechecks.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        sa.Column("report_id", sa.Text, primary_key=True),
        sa.Column("outcome", sa.Text),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        sa.Column("result", sa.JSON, nullable=False),
    )
