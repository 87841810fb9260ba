"""Makes the report for an answer."""

from collections.abc import Iterator

from observability_assets.datasets.inputs import Inputs
from observability_assets.detection.signal import ComparisonWindow
from observability_assets.incidents import register
from observability_assets.investigation import bundle, live
from observability_assets.investigation.evidence.gathering import gather
from observability_assets.investigation.evidence.view import View
from observability_assets.ranking.answer import Answer
from observability_assets.ranking.window import Findings, Question, examine
from observability_assets.remediation.card import Card, stored_card
from observability_assets.reports.call_map import call_map
from observability_assets.reports.examples import examples
from observability_assets.reports.report import Exhibit, Report
from observability_assets.reports.rivals import why_not
from observability_assets.reports.sentence import headline
from observability_assets.reports.series import series_of, shares_of
from observability_assets.reports.timeline import timeline
from resources.lake.reader import Reader

CAUSES_SHOWN = 6


def build(inputs: Inputs) -> Report:
    evidence, card = bundle.required(inputs), stored_card(inputs, inputs.incident_id)
    assert card
    report = compose(inputs, evidence.question, live.required(inputs), card, evidence.view)
    said = headline(report.answer, register.find(inputs, inputs.incident_id))
    return report.model_copy(update={"run": inputs.run.id or None, "headline": said})


def compose(reader: Reader, question: Question, answer: Answer, card: Card, view: View | None = None) -> Report:
    """Like the answer, it knows nothing from after the window's end."""
    found = examine(reader, question)
    shown = answer.model_copy(update={"causes": answer.causes[:CAUSES_SHOWN]})
    return Report(
        tenant=reader.name,
        run=None,
        headline=headline(answer),
        answer=answer,
        card=card,
        call_map=call_map(shown, found.context, found.telemetry.components),
        timeline=timeline(shown, view or gather(reader, question, found, answer)),
        exhibits=dict(_exhibits(reader, question.comparison, found, shown)),
        why_not=dict(why_not(shown, found)),
    )


def _exhibits(
    reader: Reader, comparison: ComparisonWindow, found: Findings, answer: Answer
) -> Iterator[tuple[str, Exhibit]]:
    """Everything has its chart. The lake is searched for examples of the first cause alone."""
    own = answer.causes[0].evidence if answer.likeliest else []
    chain = answer.causes[0].chain if answer.likeliest else []
    traced, signals = set[str](), {(each.id, each.summary): each for each in found.signals}
    for key in dict.fromkeys([*own, *chain, *(key for cause in answer.causes for key in cause.evidence)]):
        evidence = answer.evidence[key]
        traces, lines = examples(reader, comparison.window, evidence, found.telemetry) if key in own else ([], [])
        new = [trace for trace in traces if trace.trace_id not in traced]
        traced.update(trace.trace_id for trace in new)
        series = shares = None
        if evidence.is_signal:
            # It is found again, unless rows have come late since the answer.
            signal = signals.get((key, evidence.summary)) or evidence.signal(comparison.window.end)
            series, shares = series_of(signal, found.telemetry, comparison), shares_of(signal)
        yield key, Exhibit(series=series, shares=shares, traces=new, lines=lines if new or not traces else [])
