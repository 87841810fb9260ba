"""Tries each of a tenant's sources, and keeps nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from observability_assets.lake import staging
from observability_assets.lake.polling import cause_of, readings_of
from resources.config.clock import Window
from resources.config.errors import InputError
from resources.config.source_settings import Source, secret
from resources.lake.tenant import Tenant, scratch_folder
from resources.sources.pollers.visit import Visit
from resources.sources.reading import ReadOptions

TRIAL = timedelta(minutes=5)


@dataclass(frozen=True)
class Diagnosis:
    tenant: str
    source: str
    status: str
    note: str


def diagnose(tenant: Tenant) -> Iterator[Diagnosis]:
    if variable := tenant.settings.token_env:
        try:
            secret(variable)
            yield Diagnosis(tenant.name, "receivers", "ok", f"the token is in {variable}")
        except InputError as error:
            yield Diagnosis(tenant.name, "receivers", "missing", str(error))
    staging.prepare(tenant.db)
    for name, source in tenant.settings.sources.items():
        yield Diagnosis(tenant.name, name, *_try(tenant, name, source))


def _try(tenant: Tenant, name: str, source: Source) -> tuple[str, str]:
    now, files = datetime.now(UTC), []
    with scratch_folder(tenant.home) as folder:
        options = ReadOptions(settings=tenant.settings)
        visit = Visit(Window(now - TRIAL, now), True, tenant.home.first_hour(), folder, options)
        try:
            for reading in readings_of(name, source, visit):
                files.append(staging.stage(tenant, reading, visit.options, folder))
        except Exception as error:  # noqa: BLE001
            return "partial" if files else "missing", cause_of(error, visit)
        rows = f"{sum(file.read - file.rejected for file in files):,} rows"
        problems = [*visit.gaps, *filter(None, (file.first_reject() for file in files))]
    return ("partial", f"{rows}; {problems[0]}") if problems else ("ok", rows)
