"""Brings a state database from any earlier release to this one."""

import sqlalchemy as sa

from resources.config.errors import InputError

REVISION = "2"


def is_current(connection: sa.Connection) -> bool:
    stamped = sa.inspect(connection).has_table("alembic_version")
    return stamped and connection.scalar(sa.text("SELECT version_num FROM alembic_version")) == REVISION


def migrate(connection: sa.Connection, name: str) -> None:
    from alembic import command, config, util

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", f"{__package__}:migrations")
    try:
        command.upgrade(settings, REVISION)
    except util.CommandError:
        raise InputError(f"{name} is from a later release; upgrade Ontoscope") from None
