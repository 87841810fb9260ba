"""Templates, in which a user's text stays text."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from observability_assets.detection.wording import brief, chance, duration, first_few, measured, number, percent
from observability_assets.feedback.standing import Standing
from observability_assets.incidents.incident import Incident
from observability_assets.reports import drawing
from observability_assets.reports.first_screen import first_screen
from observability_assets.reports.report import Report
from resources.config.clock import iso

_FILTERS = {
    "brief": brief,
    "chance": chance,
    "percent": percent,
    "duration": duration,
    "number": number,
    "iso": iso,
    "first_few": first_few,
    "measured": lambda period: measured(period.start, period.end),
    "words": lambda name: name.replace("_", " "),
    "clock": lambda time: f"{time:%H:%M:%S}",
    "minute": lambda time: f"{time:%H:%M}",
    "date": lambda time: f"{time:%Y-%m-%d %H:%M}",
    "chart": drawing.chart,
    "day_chart": drawing.day_chart,
    "diagram": drawing.diagram,
}
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&#!$@]|:(?=//)|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=www)\.|(?<=^\d)[.)](?= )")


@cache
def pages() -> Environment:
    return _environment(autoescape=True)


def as_html(report: Report, incident: Incident | None = None, standing: Standing | None = None) -> str:
    """One file, which needs nothing else."""
    return pages().get_template("report.html").render(_variables(report, incident, standing), site=None)


def as_markdown(
    template: str, report: Report, incident: Incident | None = None, standing: Standing | None = None
) -> str:
    environment = _environment(autoescape=False).overlay(finalize=_plain)
    environment.filters["fenced"] = _fenced
    return environment.get_template(template).render(_variables(report, incident, standing))


def _variables(report: Report, incident: Incident | None, standing: Standing | None) -> dict[str, object]:
    return {"report": report, "incident": incident, "standing": standing, "screen": first_screen(report, standing)}


def _environment(autoescape: bool) -> Environment:
    loader = PackageLoader(__package__)
    environment = Environment(
        loader=loader, autoescape=autoescape, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(_FILTERS)
    return environment


def _plain(value: object) -> str:
    return value if isinstance(value, Markup) else _MARKDOWN.sub(r"\\\g<0>", " ".join(str(value).split()))


def _fenced(text: str) -> Markup:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return Markup(f"{fence}\n{text}\n{fence}")
