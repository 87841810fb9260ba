"""The databases that search an index. Both run the same SQL, and both are rebuilt from its files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol

from observability_assets.knowledge.index import Index
from observability_assets.knowledge.stores.duck import duck_store
from resources.config.errors import InputError
from resources.config.source_settings import secret
from resources.lake.reader import Reader


class Store(Protocol):
    # SQL for the inner product of the column `vector` with the parameter `$vector`.
    similarity: str

    def rows(self, sql: str, parameters: Mapping[str, object]) -> list[tuple[Any, ...]]: ...


@contextmanager
def open_store(reader: Reader, index: Index) -> Iterator[Store]:
    if not (variable := reader.home_settings.memory.postgres_env):
        with duck_store(reader, index) as duck:
            yield duck
        return
    try:
        from observability_assets.knowledge.stores.postgres import postgres_store
    except ImportError:
        raise InputError("memory.postgres_env needs the extra `postgres`; install ontoscope[postgres]") from None
    with postgres_store(secret(variable), reader, index) as postgres:
        yield postgres
