"""Verifies a home, and builds again what is damaged."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from observability_assets.incidents import register
from observability_assets.knowledge.documents import document_sets
from observability_assets.lake.tables import HOURS_AFFECTED
from observability_assets.operations import verify
from observability_assets.operations.verify import Damage
from resources.config.clock import HOUR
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
    """What was damaged, and then the indexes, which are always built anew."""
    from observability_assets import runs
    from resources.orchestration.partitions import PRIORS_JOB

    broken = {each.partition for each in damage}
    reached = {each.hour + later * HOUR for each in broken for later in range(HOURS_AFFECTED)}
    runs.materialize(tenant, [hour for hour in tenant.hours() if hour in reached], catalogue=tenant.undated in broken)
    if any(each.file.startswith("priors-") for each in damage):
        runs.run_job(tenant, PRIORS_JOB)
    if document_sets(tenant):
        runs.index_knowledge(tenant)
    for incident in register.refresh(tenant):
        if tenant.incident(incident.id) in broken:
            runs.investigate_incident(tenant, incident.id)
    if tenant.settings.oxigraph_url:
        synchronise(tenant, anew=True)


def _name(damage: Damage) -> str:
    return str((damage.partition.folder / damage.file).relative_to(damage.partition.store.root))
