"""Options may form a tree, a fit says how far it is, and a label is found by its id."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.execute(
        """
        ALTER TABLE decisions ADD branch text, ADD confidence_at_depth real;
        ALTER TABLE events ADD branch text;
        ALTER TABLE versions ADD fit_stage text;
        CREATE INDEX labels_by_external_id ON labels (external_id) WHERE external_id IS NOT NULL;
        CREATE TABLE aliases (
            version_id bigint REFERENCES versions ON DELETE CASCADE, slot smallint, key text, answer text,
            PRIMARY KEY (version_id, slot, key, answer))
        """
    )
