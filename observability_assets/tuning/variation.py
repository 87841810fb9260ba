"""Retells a simulated incident with other names, ids and times, so that a model learns to read them from the prompt."""

import re
import string
from collections.abc import Callable
from datetime import timedelta
from random import Random

from observability_assets.investigation.evidence.view import Item
from observability_assets.tuning.example import Example

WORDS = (
    "account audit auth basket billing cache catalog coupon delivery email export feed gateway geo image index invoice "
    "ledger loyalty media message metadata notify partner policy profile queue quota rating refund render report risk "
    "rules schedule session store stream sync tax upload user video wallet"
)
ENDINGS = ("", "", "api", "service", "svc", "worker", "server")
# Simulated systems all lack the same sources.
GAPS_KEPT = 0.4
MAX_SHIFT = timedelta(days=1500)


def varied(example: Example, dice: Random) -> Example:
    view, name = example.view, _naming(dice)
    new: dict[str, str] = {}
    for old in sorted({*view.components, *(each.name for each in view.suspects), *filter(None, [view.symptom])}):
        while (drawn := name()) in new.values():
            pass
        new[old] = drawn
    mention = re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, new))})(?![\w-])")
    shift = -timedelta(minutes=dice.randrange(MAX_SHIFT // timedelta(minutes=1)))
    # A larger system has more signals, which leave gaps between the ids that are shown.
    number, gap, items = dice.randrange(4), dice.choice([1, 2, 5]), list[Item]()
    for item in (each for each in view.items if each.source != "gaps" or dice.random() < GAPS_KEPT):
        number += dice.randint(1, gap)
        summary = mention.sub(lambda found: new[found[0]], item.evidence.summary)
        evidence = item.evidence.model_copy(update={"summary": summary, "onset": item.evidence.onset + shift})
        about = [new[each] for each in item.about]
        items.append(item.model_copy(update={"id": f"e{number}", "about": about, "evidence": evidence}))
    changed = {
        "start": view.start + shift,
        "end": view.end + shift,
        "symptom": view.symptom and new[view.symptom],
        "suspects": [each.model_copy(update={"name": new[each.name]}) for each in view.suspects],
        "components": {new[each]: new[each] for each in view.components},
        "reach": {new[each]: [new[other] for other in others] for each, others in view.reach.items()},
        "items": items,
    }
    return example.model_copy(update={"view": view.model_copy(update=changed), "component": new[example.component]})


def _naming(dice: Random) -> Callable[[], str]:
    """One system's habit. Its names share a beginning or an end, which makes them easy to confuse."""
    if dice.random() < 0.1:
        # As `hide_names` shows them.
        return lambda: f"name-{dice.getrandbits(32):08x}"
    prefix = "".join(dice.choices(string.ascii_lowercase, k=dice.choice([0, 0, 2, 3, 4])))
    joiner, ending = dice.choice(["-", "-", "-", "_", ""]), dice.choice(ENDINGS)
    return lambda: joiner.join(filter(None, [prefix, *dice.sample(WORDS.split(), dice.choice([1, 1, 2])), ending]))
