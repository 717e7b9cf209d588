"""Options may form a tree, and a fit says how far it is."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.execute(
        """
        ALTER TABLE decisions ADD branch text, ADD confidence_at_depth real;
        ALTER TABLE events ADD branch text;
        ALTER TABLE versions ADD fit_stage text;
        CREATE TABLE aliases (
            version_id bigint REFERENCES versions ON DELETE CASCADE, slot smallint, key text, answer text,
            PRIMARY KEY (version_id, slot, key, answer))
        """
    )
