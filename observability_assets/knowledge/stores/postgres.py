"""An index in PostgreSQL with pgvector, in a schema of the tenant's own."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import polars as pl
import psycopg
from psycopg import sql

from observability_assets.knowledge.index import FACETS, Index
from resources.config.errors import InputError
from resources.lake.reader import Reader

Connection = psycopg.Connection[tuple[Any, ...]]
TABLES = {
    "documents": {"doc": "int PRIMARY KEY", "account": "int", "document": "text", "known_at": "float8"}
    | dict.fromkeys(FACETS, "text[]"),
    "units": {
        "unit": "int PRIMARY KEY",
        "doc": "int",
        "first_line": "int",
        "last_line": "int",
        "path": "text",
        "text": "text",
    },
    "postings": {"term": 'text COLLATE "C"', "doc": "int", "unit": "int", "impact": "real"},
    "vectors": {"unit": "int", "doc": "int", "vector": "vector"},
}
ROWS_A_WRITE = 10_000


@dataclass
class PostgresStore:
    connection: Connection
    similarity: str = "-(vector <#> $vector::real[]::vector)"

    def rows(self, query: str, /, parameters: Mapping[str, object]) -> list[tuple[Any, ...]]:
        return self.connection.execute(re.sub(r"\$(\w+)", r"%(\1)s", query), parameters, prepare=False).fetchall()


@contextmanager
def postgres_store(url: str, reader: Reader, index: Index) -> Iterator[PostgresStore]:
    # Two homes may share a server.
    schema = "ontoscope_" + hashlib.sha256(reader.identity.encode()).hexdigest()[:16]
    version = " ".join(index.files.values())
    try:
        with psycopg.connect(url, connect_timeout=10) as connection:
            connection.execute(
                sql.SQL("SET search_path = {}, public; SET jit = off; SET work_mem = '64MB'").format(
                    sql.Identifier(schema)
                )
            )
            # Readers share a lock until they close, so that a load never changes the tables under one.
            while _locked_version(connection, schema, "pg_advisory_xact_lock_shared") != version:
                connection.commit()
                if _locked_version(connection, schema, "pg_advisory_xact_lock") != version:
                    _load(connection, schema, version, reader, index)
                connection.commit()
            yield PostgresStore(connection)
    except psycopg.ProgrammingError as error:
        # The message for a malformed URL quotes it, password and all.
        cause = error.diag.message_primary or "its URL is not like postgresql://user:password@host/database"
        raise InputError(f"the memory's PostgreSQL cannot be used: {cause}") from None
    except psycopg.Error as error:
        raise InputError(f"the memory's PostgreSQL cannot be used: {str(error).splitlines()[0]}") from None


def _locked_version(connection: Connection, schema: str, lock: str) -> str | None:
    connection.execute(sql.SQL("SELECT {}(hashtext(%s))").format(sql.Identifier(lock)), [schema])
    found = connection.execute("SELECT obj_description(oid) FROM pg_namespace WHERE nspname = %s", [schema]).fetchone()
    return str(found[0]) if found else None


def _load(connection: Connection, schema: str, version: str, reader: Reader, index: Index) -> None:
    connection.execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
    anew = "DROP SCHEMA IF EXISTS {0} CASCADE; CREATE SCHEMA {0}; COMMENT ON SCHEMA {0} IS {1}"
    connection.execute(sql.SQL(anew).format(sql.Identifier(schema), version))
    for table in index.files:
        columns = TABLES[table]
        connection.execute(f"CREATE TABLE {table} ({', '.join(f'{name} {kind}' for name, kind in columns.items())})")
        rows = pl.read_parquet(index.path(reader, table), columns=list(columns)).select(*columns)
        with connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv)") as copy:
            for part in rows.iter_slices(ROWS_A_WRITE):
                copy.write(part.select(_as_text(*each) for each in columns.items()).write_csv(include_header=False))
    connection.execute(f"CREATE INDEX ON postings (term); ANALYZE {', '.join(index.files)}")


def _as_text(name: str, kind: str) -> pl.Expr:
    if kind == "vector":
        return pl.format("[{}]", pl.col(name).cast(pl.List(pl.String)).list.join(",")).alias(name)
    if kind == "text[]":
        escaped = pl.col(name).list.eval(pl.element().str.replace_all(r'["\\]', r"\$0"))
        return ('{"' + escaped.list.join('","') + '"}').alias(name)
    return pl.col(name)
