"""Changes, alerts, signals and chat in one order."""

from datetime import timedelta

from observability_assets.investigation.evidence.view import Item, Source, View
from observability_assets.ranking.answer import Answer
from observability_assets.ranking.changes import ODDS
from observability_assets.reports.report import Moment

KINDS: dict[Source, str] = {"changes": "change", "code": "commit", "alerts": "alert", "chat": "chat"}
MAX_OF_A_KIND = 10
# Anything older is shown only if the answer cites it.
LOOK_BACK = timedelta(hours=1)


def timeline(answer: Answer, view: View) -> list[Moment]:
    moments = [_moment(item, kind, answer) for source, kind in KINDS.items() for item in _chosen(view, source, answer)]
    firsts = [key for cause in answer.causes if cause.separate_fault for key in (*cause.evidence, *cause.chain)]
    signals = {key: answer.evidence[key] for key in firsts if answer.evidence[key].is_signal}
    moments += [
        Moment(at=each.onset, kind="signal", about=[each.owner], text=each.summary, evidence=key, key=key)
        for key, each in list(signals.items())[:MAX_OF_A_KIND]
    ]
    # A signal's onset is only known to the minute, so it follows whatever else happened in that minute.
    return sorted(moments, key=lambda each: (each.at.replace(second=0, microsecond=0), each.kind == "signal", each.at))


def _chosen(view: View, source: Source, answer: Answer) -> list[Item]:
    """Other components' alerts must not crowd out those of the one that alerted."""
    found = [each for each in view.of(source) if _matters(each, answer)]
    return sorted(found, key=lambda each: source == "alerts" and view.symptom not in each.about)[:MAX_OF_A_KIND]


def _matters(item: Item, answer: Answer) -> bool:
    return item.key in answer.evidence or item.evidence.onset >= answer.start - LOOK_BACK


def _moment(item: Item, kind: str, answer: Answer) -> Moment:
    text = item.evidence.summary.partition(ODDS)[0].removeprefix(f"{kind}: ").removeprefix(f"{kind} ")
    about = {"at": item.evidence.onset, "kind": kind, "about": item.about, "text": text, "commit": item.commit}
    return Moment.model_validate(
        {**about, "key": item.key, "evidence": item.key if item.key in answer.evidence else None}
    )
