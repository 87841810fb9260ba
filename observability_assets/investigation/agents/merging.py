"""What a verified opinion may change in the ranker's answer, and how it is told."""

from collections.abc import Iterator

from observability_assets.investigation.agents.naming import TESTIMONY, may_name, named
from observability_assets.investigation.agents.team import Opinion
from observability_assets.investigation.agents.verifier import UNKNOWN, Verified
from observability_assets.investigation.evidence.view import View
from observability_assets.ranking.answer import Answer, Cause, Hypothesis, Statement
from observability_assets.ranking.thresholds import SHARPNESS

AGREED = "The model found no cause in the evidence either."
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
# No harm has been shown, so these claim none.
LEADS = {
    "cpu": "has unusual CPU use",
    "memory": "has unusual memory use",
    "disk": "has unusual disk use",
    "network": "shows something unusual on the network",
    "application_error": "shows errors",
    "process_down": "may have stopped",
    "traffic": "is under unusual load",
    "change": "differs from its baseline after a change",
    "dependency": "may be held up by something that it calls",
    UNKNOWN: "differs from its baseline",
}


def is_close(answer: Answer) -> bool:
    """Testimony would change the order."""
    return len(answer.causes) > 1 and answer.causes[1].score * TESTIMONY > answer.causes[0].score


def merged(answer: Answer, view: View, opinion: Opinion | None) -> Answer:
    """With no opinion, the model agrees with the ranker that there is no cause."""
    if not opinion:
        return answer.model_copy(update={"method": "model", "narrative": [Statement(text=AGREED, evidence=[])]})
    chosen, ranked = opinion.chosen, answer
    causes = [_with(cause, chosen) if cause.owner == chosen.component else cause for cause in answer.causes]
    if ranked.likeliest and any(item.is_testimony for item in chosen.own):
        causes = _promoted(causes, chosen.component)
    elif not ranked.likeliest and may_name(causes, view, chosen):
        causes = named(causes, chosen.component)
        answer = answer.model_copy(update={"verdict": "cause_found", "changes": []})
    answer = answer.model_copy(update={"causes": causes})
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
    narrative = list(_narrative(view, ranked, answer, chosen))
    known = {item.key: item.evidence for item in view.items}
    told = {key: known[key] for statement in narrative for key in statement.evidence}
    changed = {"evidence": answer.evidence | cited | told, "narrative": narrative}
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


def _narrative(view: View, ranked: Answer, final: Answer, chosen: Verified) -> Iterator[Statement]:
    """A finding and then a timeline, written by code from the cited evidence's own words."""
    name, own, owners = chosen.component, chosen.own, view.of("owners", about=chosen.component)
    if name == final.likeliest:
        first = final.causes[0]
        # The reason is the ranker's, so what shows it is told whether or not the model cited it.
        shown = (item for item in view.items if item.key == first.evidence[0] or item.source in ("changes", "code"))
        own = [*own, *(item for item in shown if item.key in first.evidence and item not in own)]
        text = f"{name} {TROUBLES[first.reason]}, since {first.onset:%H:%M:%S}."
        if not ranked.likeliest:
            text += " Its signals alone were too little to name it, and what was said or shipped bears them out."
        elif name != ranked.likeliest:
            text += " It ranked close behind, and what was said or shipped puts it first."
    elif final.likeliest:
        text = f"A second opinion, too weak to change the ranking: {name} {TROUBLES[chosen.reason]}."
    else:
        text = f"A lead, too weak to name a cause: {name} {LEADS[chosen.reason]}."
    text += "".join(f" It {item.evidence.summary}." for item in owners)
    yield Statement(text=text, evidence=[item.key for item in (*own, *owners)])
    events = [item for item in (*own, *chosen.effects) if item.source not in ("owners", "neighbours", "knowledge")]
    for item in sorted(events, key=lambda item: (item.evidence.onset, item.source not in ("changes", "code"))):
        at, where = item.evidence.onset, name if name in item.about else f"then {item.about[0]}"
        when = f"{at:%H:%M:%S}" if at.date() == view.end.date() else f"{at:%Y-%m-%d %H:%M:%S}"
        yield Statement(text=f"{when} {where}: {item.evidence.summary}", evidence=[item.key])
    for item in (item for item in own if item.source == "knowledge"):
        yield Statement(text=f"See the {item.evidence.summary}.", evidence=[item.key])
