"""Tries each of a tenant's sources, keeps nothing, and says what their rows are about."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from observability_assets.lake import staging
from observability_assets.lake.polling import cause_of, readings_of
from observability_assets.lake.tables import TABLES
from observability_assets.operations.placement import Placement, placement_of
from resources.config.clock import Window, iso
from resources.config.errors import InputError
from resources.config.source_settings import Source, secret
from resources.lake.scratch import scratch_folder
from resources.lake.tenant import Tenant
from resources.sources.pollers.visit import Visit
from resources.sources.reading import ReadOptions

TRIAL = timedelta(minutes=5)
HOURS_SEARCHED = 168


@dataclass(frozen=True)
class Diagnosis:
    tenant: str
    source: str
    status: str
    note: str
    placement: Placement = field(default_factory=Placement)


def diagnose(tenant: Tenant) -> Iterator[Diagnosis]:
    for holder, token in tenant.settings.all_tokens.items():
        subject = f"token {holder}" if holder else "receivers"
        try:
            secret(token.token_env)
            yield Diagnosis(tenant.name, subject, "ok", f"the token is in {token.token_env}")
        except InputError as error:
            yield Diagnosis(tenant.name, subject, "missing", str(error))
    yield from _on_call(tenant)
    staging.prepare(tenant.db)
    for name, source in tenant.settings.sources.items():
        yield Diagnosis(tenant.name, name, *_try(tenant, name, source))
    yield from _landed(tenant)


def _on_call(tenant: Tenant) -> Iterator[Diagnosis]:
    """Only their secrets are looked at, as trying them would tell somebody something."""
    for name, section in {"slack": tenant.settings.slack, "pagerduty": tenant.settings.pagerduty}.items():
        if section:
            variables = [*filter(None, (section.token_env, section.signing_secret_env))]
            try:
                for variable in variables:
                    secret(variable)
                yield Diagnosis(tenant.name, name, "ok", f"found {' and '.join(variables)}")
            except InputError as error:
                yield Diagnosis(tenant.name, name, "missing", str(error))


def _landed(tenant: Tenant) -> Iterator[Diagnosis]:
    """Receivers and `ingest` cannot be tried, so the newest hour that they have brought stands for them."""
    for table in (name for name, each in TABLES.items() if each.is_placed):
        for hour in reversed(tenant.hours()[-HOURS_SEARCHED:]):
            segments = [
                each for each in tenant.segments(table, hour) if each.source_path not in tenant.settings.sources
            ]
            if segments:
                found = placement_of(tenant, {table: [tenant.segment_file(each, hour) for each in segments]})
                note = f"{sum(each.rows for each in segments):,} rows in the hour from {iso(hour)}"
                yield Diagnosis(tenant.name, f"landed {table}", "ok", note, found)
                break


def _try(tenant: Tenant, name: str, source: Source) -> tuple[str, str, Placement]:
    now, files = datetime.now(UTC), []
    with scratch_folder(tenant.home) as folder:
        options = ReadOptions(settings=tenant.settings)
        visit = Visit(Window(now - TRIAL, now), True, tenant.home.first_hour(), folder, options)
        try:
            for reading in readings_of(name, source, visit):
                files.append(staging.stage(tenant, reading, visit.options, folder))
        except Exception as error:  # noqa: BLE001
            return "partial" if files else "missing", cause_of(error, visit), Placement()
        rows = f"{sum(file.read - file.rejected for file in files):,} rows"
        problems = [*visit.gaps, *filter(None, (file.first_reject() for file in files))]
        drafts: dict[str, list[Path]] = defaultdict(list)
        for file in files:
            drafts[file.reading.table] += [draft.path for draft in file.drafts]
        found = placement_of(tenant, drafts)
    return ("partial", f"{rows}; {problems[0]}", found) if problems else ("ok", rows, found)
