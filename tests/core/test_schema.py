import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from razbor import Client, RazborError
from razbor.store import schema
from razbor.store.database import run
from razbor.store.tables import metadata


def test_the_migrations_build_the_declared_schema(client):
    with client.session.database.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    assert ScriptDirectory(str(schema.MIGRATIONS)).get_current_head() == schema.REVISION


def test_a_database_given_by_url_is_migrated_only_when_asked(idle_client):
    with idle_client.session.database.transaction() as connection:
        run(connection, "DROP SCHEMA razbor CASCADE")
        run(connection, "CREATE TABLE public.jobs (theirs int)")
    by_url = idle_client.session.settings
    with pytest.raises(RazborError, match="razbor migrate"):
        Client(by_url)
    Client(by_url, migrate=True).close()
    with Client(by_url) as migrated:
        assert migrated.status().jobs == []


@pytest.mark.parametrize("migrate", [False, True])
def test_a_schema_from_a_newer_razbor_is_refused(idle_client, migrate):
    with idle_client.session.database.transaction() as connection:
        run(connection, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(RazborError, match="Upgrade razbor"):
        Client(idle_client.session.settings, migrate=migrate)
