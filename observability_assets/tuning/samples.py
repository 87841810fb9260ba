"""The prompts and right replies that one training run goes through."""

from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random

from observability_assets.feedback.lessons import right_claim, scrubbed_prompt
from observability_assets.investigation.evidence.briefing import BUNDLE_TOKENS, brief
from observability_assets.tuning.example import Example
from observability_assets.tuning.variation import varied
from resources.llm.messages import Sample

# A step's cost follows its prompt's length, and a short prompt teaches most of what a long one does.
BUNDLE_SIZES = (400, 400, 700, 700, 1200, BUNDLE_TOKENS)
# Beyond this, a model would learn a few incidents by heart.
MAX_REPEATS = 3


def samples_of(confirmed: Sequence[Example], simulated: Sequence[Example], steps: int) -> list[Sample]:
    """Confirmed incidents take up to half of the steps, the latest first. Simulated ones take the rest."""
    dice = Random(0)
    chosen = ([*reversed(confirmed)] * MAX_REPEATS)[: steps // 2 if simulated else steps]
    samples = [_sample(each, BUNDLE_TOKENS) for each in chosen]
    retold = (_sample(varied(each, dice), dice.choice(BUNDLE_SIZES)) for each in _in_turn(simulated, dice))
    samples += islice(retold, steps - len(samples))
    return dice.sample(samples, len(samples))


def _in_turn(examples: Sequence[Example], dice: Random) -> Iterator[Example]:
    while examples:
        yield from dice.sample(examples, len(examples))


def _sample(example: Example, tokens: int) -> Sample:
    """With a larger bundle, if one of this size shows no signal on the cause."""
    view = example.view
    shown = brief(view, tokens)
    if not (claim := right_claim(view, shown, example.component, example.reason)):
        return _sample(example, 2 * tokens)
    return Sample(scrubbed_prompt(view, shown), claim.model_dump_json(), "evidence", [each.id for each in shown])
