"""An incident keeps its id when late data moves it, joins it to another or takes it apart."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from observability_assets.incidents.incident import Incident, Member


def with_lasting_ids(
    found: Sequence[Incident], known: Sequence[Incident], acted_on: Collection[str]
) -> Iterator[Incident]:
    """Of several that become one, the id that people have used comes first, and else the oldest."""
    by_name, claims = defaultdict(list), defaultdict(list)
    for incident in found:
        for name in {*incident.components, *incident.alert_names}:
            by_name[name].append(incident)
    founders: dict[str, Member] = {}
    for old in known:
        near = {id(each): each for name in (*old.components, *old.alert_names) for each in by_name[name]}.values()
        for name in old.ids:
            if heir := heir_of(old, name, near):
                claims[id(heir)].append((name != old.id, name not in acted_on, old.start, name))
                founders |= {name: old.founders[name]} if heir.has(old.founders.get(name)) else {}
    taken = {claim[-1] for each in claims.values() for claim in each}
    for incident in found:
        ids = [claim[-1] for claim in sorted(claims[id(incident)])] or [unused_id(incident.id, taken)]
        taken.update(ids)
        yield incident.with_ids(ids, founders)


def unused_id(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "x"
    return name


def heir_of(old: Incident, name: str, near: Collection[Incident]) -> Incident | None:
    """The one that has the id's founder, or else one that overlaps the old incident in time and place."""
    places = set(old.components or old.alert_names)
    heirs = [each for each in near if each.has(old.founders.get(name))] or [
        each
        for each in near
        if old.start <= each.last_seen and each.start <= old.last_seen
        if places.intersection(each.components or each.alert_names)
    ]
    return min(heirs, key=lambda each: (each.start != old.start, each.start), default=None)
