"""Lays what people have done over the incidents that the rules found: their merges, splits and closings.

Every incident that somebody has touched stays in the list, under its own id or as part of another.
"""

from collections.abc import Iterable, Mapping, Sequence

from observability_assets.incidents import history
from observability_assets.incidents.history import HistoryEntry
from observability_assets.incidents.ids import heir_of
from observability_assets.incidents.incident import Incident, Member, incident_of


def regrouped(
    found: Sequence[Incident], entries: Sequence[HistoryEntry], touched: Mapping[str, Incident]
) -> list[Incident]:
    """`touched` has the last that is known of each incident that somebody has acted on."""
    grouping, standing = _Grouping(found, touched), history.standing(entries)
    split_off = {each.other.id for each in standing if each.action == "split" and each.other}
    grouping.keep(name for name in touched if name not in split_off)
    for entry in standing:
        if entry.action == "merge" and entry.other:
            grouping.merge(entry.incident.id, entry.other.id)
        elif entry.action == "split" and entry.other:
            grouping.split(entry.incident.id, entry.other)
    grouping.keep(touched)
    for entry in (each for each in standing if each.action == "close"):
        grouping.close(entry)
    return sorted(grouping.incidents(), key=lambda each: (each.start, each.id))


class _Grouping:
    def __init__(self, found: Sequence[Incident], touched: Mapping[str, Incident]) -> None:
        self._by_id, self._touched = {name: each for each in found for name in each.ids}, touched

    def incidents(self) -> list[Incident]:
        return [each for name, each in self._by_id.items() if name == each.id]

    def keep(self, names: Iterable[str]) -> None:
        """An id that is gone joins the incident that has taken its place. If none has, its incident is over."""
        for name in (each for each in names if each not in self._by_id):
            seen = self._touched[name]
            if heir := heir_of(seen, name, self.incidents()):
                ids = [*heir.ids, name] if self._touched.keys() & heir.ids else [name, *heir.ids]
                self._put(heir.with_ids(ids, seen.founders | heir.founders))
            else:
                members = [each.model_copy(update={"is_over": True}) for each in seen.members]
                over = {"status": "resolved", "end": seen.end or seen.last_seen, "members": members}
                self._put(seen.model_copy(update=over).with_ids([name], seen.founders))

    def merge(self, name: str, other_name: str) -> None:
        one, other = self._by_id.get(name), self._by_id.get(other_name)
        if one and one is other:
            self._put(one.with_ids(list(dict.fromkeys([name, *one.ids])), one.founders))
        elif one and other:
            whole = incident_of([*_members(one), *_members(other)], one.stage)
            self._put(whole.with_ids([*one.ids, *other.ids], one.founders | other.founders))

    def split(self, name: str, part: Incident) -> None:
        if (whole := self._by_id.get(name)) and self._by_id.get(part.id, whole) is whole:
            moved = [each for each in whole.members if part.has(each)]
            rest = [each for each in whole.members if each not in moved]
            others = [each for each in whole.ids if each != part.id]
            staying = [each for each in others if not part.has(whole.founders.get(each))]
            if moved and rest and staying:
                ids = [part.id, *(each for each in others if each not in staying)]
                self._put(incident_of(moved, whole.stage).with_ids(ids, whole.founders | part.founders))
                self._put(incident_of(rest, whole.stage).with_ids(staying, whole.founders))
        self.keep([part.id])

    def close(self, entry: HistoryEntry) -> None:
        """Anything that the person did not see keeps it open."""
        incident = self._by_id[entry.incident.id]
        seen = {each.name: max(each.last_start, entry.at) for each in entry.incident.members}
        going_on = [each for each in incident.members if not each.is_over]
        if going_on and all(each.name in seen and each.last_start <= seen[each.name] for each in going_on):
            self._put(incident.model_copy(update={"status": "resolved", "end": max(entry.at, incident.start)}))

    def _put(self, incident: Incident) -> None:
        self._by_id |= dict.fromkeys(incident.ids, incident)


def _members(incident: Incident) -> list[Member]:
    """An earlier release kept only their names."""
    start, names = incident.start, [(each, None) for each in incident.alert_names]
    return incident.members or [
        Member(
            alert=alert,
            component=component,
            start=start,
            last_start=start,
            last_seen=incident.last_seen,
            is_over=True,
            firings=bool(alert),
        )
        for alert, component in (*names, *(("", each) for each in incident.components))
    ]
