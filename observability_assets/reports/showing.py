"""The parts of a report that follow the incident and the settings as they are now, however old the report is."""

from observability_assets.incidents.incident import Incident
from observability_assets.reports.outside_links import with_links
from observability_assets.reports.report import Report
from observability_assets.reports.sentence import headline
from resources.config.settings import TenantSettings


def as_shown(report: Report, incident: Incident | None, settings: TenantSettings) -> Report:
    if not report.answer.likeliest:
        report = report.model_copy(update={"headline": headline(report.answer, incident)})
    return with_links(report, settings.links)
