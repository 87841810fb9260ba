"""What a verified opinion may change in the ranker's answer, and how it is told."""

from collections.abc import Iterator

from observability_assets.investigation.agents.team import Opinion
from observability_assets.investigation.agents.verifier import UNKNOWN, Verified
from observability_assets.investigation.evidence.view import View
from observability_assets.ranking.answer import Answer, Cause, Hypothesis, Statement
from observability_assets.ranking.thresholds import SHARPNESS

# What testimony multiplies a score by. A ranking is close when that would change its order.
TESTIMONY = 1.25
TROUBLES = {
    "cpu": "is short of CPU",
    "memory": "is short of memory",
    "disk": "has a disk problem",
    "network": "has a network problem",
    "application_error": "is failing in its own code",
    "process_down": "is down",
    "traffic": "is under unusual load",
    "change": "was broken by a change",
    "dependency": "is failing on something that it calls",
    UNKNOWN: "is in trouble",
}


def is_close(answer: Answer) -> bool:
    return len(answer.causes) > 1 and answer.causes[1].score * TESTIMONY > answer.causes[0].score


def merged(answer: Answer, view: View, opinion: Opinion) -> Answer:
    chosen = opinion.chosen
    causes = [_with(cause, chosen) if cause.owner == chosen.component else cause for cause in answer.causes]
    if any(item.is_testimony for item in chosen.own):
        causes = _promoted(causes, chosen.component)
    cited = {item.key: item.evidence for each in (chosen, *opinion.hypotheses) for item in each.cited}
    hypotheses = [
        Hypothesis(
            proposed_by=each.by,
            component=each.component,
            reason=each.reason,
            onset=each.onset,
            evidence=[item.key for item in each.cited],
        )
        for each in opinion.hypotheses
    ]
    narrative = list(_narrative(view, causes[0], chosen, overtook=causes[0].owner != answer.causes[0].owner))
    known = {item.key: item.evidence for item in view.items}
    told = {key: known[key] for statement in narrative for key in statement.evidence}
    changed = {"causes": causes, "evidence": answer.evidence | cited | told, "narrative": narrative}
    return answer.model_copy(update={"method": "model", "hypotheses": hypotheses, **changed})


def _with(cause: Cause, chosen: Verified) -> Cause:
    evidence = list(dict.fromkeys([*cause.evidence, *(item.key for item in chosen.own)]))
    reason = chosen.reason if cause.reason == UNKNOWN else cause.reason
    return cause.model_copy(update={"evidence": evidence, "reason": reason})


def _promoted(causes: list[Cause], name: str) -> list[Cause]:
    leader, rival = causes[0], next((cause for cause in causes[1:] if cause.owner == name), None)
    if not rival or rival.score * TESTIMONY <= leader.score:
        return causes
    gain = TESTIMONY**SHARPNESS
    total = 1 + rival.probability * (gain - 1)
    first = {"score": round(rival.score * TESTIMONY, 4), "probability": round(rival.probability * gain / total, 3)}
    others = [
        cause.model_copy(
            update={
                "probability": round(cause.probability / total, 3),
                # The old leader is a fault of its own only if the ranker saw two.
                "separate_fault": rival.separate_fault if cause is leader else cause.separate_fault,
            }
        )
        for cause in causes
        if cause is not rival
    ]
    return [rival.model_copy(update={**first, "separate_fault": True}), *others]


def _narrative(view: View, first: Cause, chosen: Verified, overtook: bool) -> Iterator[Statement]:
    """A finding and then a timeline, written by code from the cited evidence's own words."""
    name, own, owners = chosen.component, chosen.own, view.of("owners", about=chosen.component)
    if name == first.owner:
        # The reason is the ranker's, so what shows it is told whether or not the model cited it.
        shown = (item for item in view.items if item.key == first.evidence[0] or item.source in ("changes", "code"))
        own = [*own, *(item for item in shown if item.key in first.evidence and item not in own)]
        text = f"{name} {TROUBLES[first.reason]}, since {first.onset:%H:%M:%S}."
        if overtook:
            text += " It ranked close behind, and what was said or shipped puts it first."
    else:
        text = f"A second opinion, too weak to change the ranking: {name} {TROUBLES[chosen.reason]}."
    text += "".join(f" It {item.evidence.summary}." for item in owners)
    yield Statement(text=text, evidence=[item.key for item in (*own, *owners)])
    events = [item for item in (*own, *chosen.effects) if item.source not in ("owners", "neighbours", "knowledge")]
    for item in sorted(events, key=lambda item: (item.evidence.onset, item.source not in ("changes", "code"))):
        at, where = item.evidence.onset, name if name in item.about else f"then {item.about[0]}"
        when = f"{at:%H:%M:%S}" if at.date() == view.end.date() else f"{at:%Y-%m-%d %H:%M:%S}"
        yield Statement(text=f"{when} {where}: {item.evidence.summary}", evidence=[item.key])
    for item in (item for item in own if item.source == "knowledge"):
        yield Statement(text=f"See the {item.evidence.summary}.", evidence=[item.key])
