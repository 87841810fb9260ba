"""Chooses the items that fit a prompt, and writes them so that no text can pass for anything else."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence

from observability_assets.investigation.evidence.view import Item, View
from resources.config.clock import iso
from resources.llm.messages import tokens_in

BUNDLE_TOKENS = 2000
SUSPECTS_SHOWN = 5
MAX_TEXT = 220
NAMES_SHOWN = 3
# From this place on, a suspect's owner and neighbours are left out. Alerts and chat never count as further down.
BYSTANDER = 3


def line(view: View, item: Item) -> str:
    at, text = item.evidence.onset, item.evidence.summary
    when = f"{at:%H:%M:%S}" if view.start.date() == at.date() == view.end.date() else iso(at.replace(microsecond=0))
    short = f"{text[:MAX_TEXT]}…" if len(text) > MAX_TEXT else text
    cells = [item.id, ", ".join(item.about[:NAMES_SHOWN]), when, short]
    return json.dumps(cells, ensure_ascii=False, separators=(",", ":"))


def lines(view: View, items: Iterable[Item]) -> str:
    return "\n".join(line(view, item) for item in items)


def heading(view: View) -> str:
    ranked = [[each.name, each.reason, f"{each.probability:.0%}"] for each in view.suspects[:SUSPECTS_SHOWN]]
    about = {"window": [iso(view.start), iso(view.end)], "noticed_at": view.symptom, "ranked_by_code": ranked}
    return json.dumps({name: value for name, value in about.items() if value}, ensure_ascii=False)


def leads(view: View) -> list[Item]:
    """The first signal on each leading suspect."""
    firsts = {item.about[0]: item for item in reversed(view.items) if item.is_signal}
    return [firsts[each.name] for each in view.suspects[:SUSPECTS_SHOWN] if each.name in firsts]


def brief(view: View, tokens: int = BUNDLE_TOKENS, among: Sequence[Item] | None = None) -> list[Item]:
    """Something of each kind about each suspect comes before more of the same. The result is grouped by suspect."""
    places = {each.name: place for place, each in enumerate(view.suspects)}

    def place_of(item: Item) -> int:
        return min((places.get(name, len(places)) for name in item.about), default=len(places))

    first = leads(view)
    urgency, seen = {item.id: -2 for item in first}, Counter[object]()
    rest = (item for item in (view.items if among is None else among) if item.id not in urgency)
    background = {item.id for item in view.of("owners", "neighbours") if place_of(item) >= min(len(places), BYSTANDER)}
    pool = [*first, *(item for item in rest if item.id not in background)]
    for item in pool:
        place, group = place_of(item), (item.source, *item.about[:1])
        if item.source in ("alerts", "chat") and place > BYSTANDER:
            place, group = BYSTANDER, (item.source,)
        always = item.source == "gaps" or item.evidence.detector == "failing_path"
        urgency.setdefault(item.id, -1 if always else place + 2 * seen[group])
        seen[group] += 1
    left, chosen = tokens - tokens_in(heading(view)), []
    for item in sorted(pool, key=lambda item: urgency[item.id]):
        if (left := left - tokens_in(line(view, item)) - 1) < 0:
            break
        chosen.append(item)
    return sorted(chosen, key=place_of)
