"""Alembic's entry point. `store.schema` hands it a connection with a transaction already open."""

from alembic import context

from razbor.store.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
