"""Verifies a home, and builds again what is damaged."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from observability_assets.knowledge.documents import document_sets
from observability_assets.operations import verify
from observability_assets.operations.verify import Damage
from observability_assets.registry import GRAPH
from resources.graph.server import synchronise
from resources.lake.tenant import Tenant


@dataclass
class VerifyReport:
    # Each file, with its way out.
    damaged: dict[str, str] = field(default_factory=dict)
    mended: list[str] = field(default_factory=list)
    leftovers: int = 0


def verify_tenant(tenant: Tenant, mend: bool, outcome: VerifyReport) -> None:
    found = [damage for partition in verify.partitions_of(tenant) for damage in verify.damage_in(partition)]
    lasting = [each for each in found if each.way_out]
    mendable = [each for each in found if not each.way_out]
    outcome.damaged |= {_name(each): each.way_out for each in lasting}
    # A rebuild would stop at the files that it cannot mend.
    if not mend or lasting:
        outcome.damaged |= {_name(each): "`ontoscope verify --mend` builds it again" for each in mendable}
        return
    for damage in mendable:
        verify.set_aside(damage)
    _rebuild(tenant, [each for each in mendable if not each.is_idle])
    outcome.mended += map(_name, mendable)
    outcome.leftovers += sum(map(verify.sweep_leftovers, verify.partitions_of(tenant)))


def _rebuild(tenant: Tenant, damage: Sequence[Damage]) -> None:
    """What was set aside is now stale. The indexes are always built anew."""
    from observability_assets import on_demand, runs

    broken = {each.partition for each in damage}
    owners = {verify.builder_of(each.file.rpartition("-")[0]) for each in damage if each.partition == tenant.undated}
    on_demand.refresh(tenant, *(asset.name for asset in GRAPH if asset in owners))
    if broken:
        runs.catch_up(tenant)
    if document_sets(tenant):
        runs.index_knowledge(tenant)
    for incident in on_demand.incidents(tenant):
        if tenant.incident(incident.id) in broken:
            runs.investigate_incident(tenant, incident.id)
    if tenant.settings.oxigraph_url:
        synchronise(tenant, anew=True)


def _name(damage: Damage) -> str:
    return str((damage.partition.folder / damage.file).relative_to(damage.partition.store.root))
