"""Holds a tenant's latest confirmed incidents out of training, and tries a candidate on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from observability_assets.feedback.lessons import scrubbed_prompt
from observability_assets.investigation.agents.verifier import Claim, schema_for, verify
from observability_assets.investigation.evidence.briefing import brief
from observability_assets.learning.trial import MIN_CASES, Trial, trial
from observability_assets.learning.versions import Learnt
from observability_assets.tuning.example import Example
from resources.config.errors import InputError
from resources.llm.messages import Reply, Request
from resources.llm.structured import Invalid, parse

# Simulated incidents can teach, but only real ones can judge, and five seldom tell a gain from luck.
ENOUGH_HELD_OUT = 10
HELD_OUT_SHARE = 0.25
MAX_HELD_OUT = 40
MEASURE = "the share of first replies that pass the checks and name the cause"


@dataclass(frozen=True)
class Split:
    training: list[Example]
    held_out: list[Example]


@dataclass(frozen=True)
class Mark:
    names_cause: bool
    passes: bool


def split(examples: Sequence[Example], learnt: Learnt) -> Split:
    """`examples` are oldest first. All that judge are later than all that teach, or that have taught."""
    new = list(takewhile(lambda each: learnt.unseen(each.key), reversed(examples)))
    if len(new) < MIN_CASES:
        which = "later than those that it has learnt from" if learnt.versions else "whose cause shows in the evidence"
        raise InputError(
            f"a tuned model is tried on {MIN_CASES} confirmed incidents {which}, and there are {len(new)}; "
            "see `ontoscope confirm`"
        )
    held_out = new[: min(max(ENOUGH_HELD_OUT, int(HELD_OUT_SHARE * len(examples))), MAX_HELD_OUT)][::-1]
    # Windows that overlap may be one incident, confirmed twice.
    return Split([each for each in examples if each.view.end <= held_out[0].view.start], held_out)


def mark(example: Example, ask: Callable[[Request], Reply]) -> Mark:
    view, shown = example.view, brief(example.view)
    given, named = {item.id: item for item in shown}, None
    reply = ask(Request("answer", scrubbed_prompt(view, shown), schema_for(view, given, may_abstain=False)))
    try:
        claim = parse(Claim, reply)
        named = claim.component
        verify(claim, view, given, "trial")
    except Invalid:
        return Mark(named == example.component, passes=False)
    return Mark(named == example.component, passes=True)


def judged(current: Sequence[Mark], candidate: Sequence[Mark]) -> Trial:
    # A second try can mend the evidence for the right cause. So passing more often is no gain if it names it less.
    before, after = (sum(each.names_cause for each in marks) for marks in (current, candidate))
    objection = f"it names the cause in {after} cases, against {before} before" if after < before else ""
    old, new = ([float(each.names_cause and each.passes) for each in marks] for marks in (current, candidate))
    return trial(MEASURE, old, new, objection)
