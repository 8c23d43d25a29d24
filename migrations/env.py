"""Alembic's entry point. `Database.migrate` runs it at each start, inside one transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
