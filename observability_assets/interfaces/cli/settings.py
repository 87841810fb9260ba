"""Writing the settings, and trying them."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from observability_assets.interfaces.cli.terminal import AsJson, out, print_table, printable
from resources.config.errors import InputError

if TYPE_CHECKING:
    from observability_assets.operations.placement import Placement

NAMES_SHOWN = 12
_COLUMNS = ("tenant", "source", "status", "note")


def init(tenant: Annotated[str, typer.Option(help="The tenant to add.")] = "main") -> None:
    """Write commented settings for a tenant. What the file already says is kept."""
    from resources.lake.database import named_text
    from resources.lake.files import replace_text
    from resources.lake.home import open_home
    from resources.lake.tenant import open_lake

    home = open_home()
    with open_lake(home) as lake:
        lake.tenant_to_fill(tenant)
    if tenant in home.settings.tenants:
        raise InputError(f"{home.settings_file} already has the tenant {tenant!r}; edit it, or name another")
    general, own = named_text("resources.config", "ontoscope.toml").split("[tenants.NAME]")
    before = home.settings_file.read_text(encoding="utf-8-sig") + "\n" if home.settings_file.exists() else general
    replace_text(home.settings_file, before + f"[tenants.NAME]{own}".replace("NAME", tenant))
    print(f"Wrote {home.settings_file}. Uncomment your sources there, then run `ontoscope doctor`.")


def doctor(
    tenant: Annotated[str | None, typer.Option(help="Only this tenant.")] = None, as_json: AsJson = False
) -> None:
    """Check the settings, and try the model, and each source on the last few minutes. Nothing is landed."""
    from observability_assets.investigation.agents.tuned import tuned_model_of
    from observability_assets.operations.doctor import Diagnosis, diagnose
    from resources.lake.home import open_home
    from resources.lake.tenant import open_lake
    from resources.llm.gateway import gateway_for
    from resources.llm.trial import try_model, try_models

    with open_lake(open_home()) as lake:
        targets = [lake.tenant(name) for name in ([tenant] if tenant else lake.home.tenants())]
        found = [each for target in targets for each in diagnose(target)]
        for target in targets:
            if (gateway := gateway_for(target)) and (tuned := tuned_model_of(target)):
                _, status, note = try_model(gateway, "answer", tuned)
                found.append(Diagnosis(target.name, f"model {tuned}", status, note))
        # No tenant's data is sent, so the model is tried once for all.
        if gateway := gateway_for(lake.tenant_to_fill(tenant or "doctor")):
            found += [
                Diagnosis(tenant or "all", f"model {name}".strip(), status, note)
                for name, status, note in try_models(gateway)
            ]
    if as_json:
        print(json.dumps([asdict(each) for each in found]))
    elif found:
        print_table([{name.capitalize(): vars(each)[name] for name in _COLUMNS} for each in found])
        for each in found:
            for line in _lines_about(each.placement):
                out.print(printable(f"{each.tenant}/{each.source}: {line}"), soft_wrap=True)
    else:
        out.print("The settings are valid, and name no sources. `ontoscope init` writes examples.")
    if failed := [f"{each.tenant}/{each.source}" for each in found if each.status != "ok"]:
        raise InputError(f"not working in full: {', '.join(failed)}")


def _lines_about(placement: "Placement") -> Iterator[str]:
    def some(names: list[str]) -> str:
        more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
        return ", ".join(names[:NAMES_SHOWN]) + more

    if placement.components:
        yield f"found {some(placement.components)}"
    if placement.unplaced_rows:
        yield f"no component was found for {placement.unplaced_rows:,} of its rows"
    if placement.unplaced_labels:
        yield f"no rule knows {some(placement.unplaced_labels)}. To use one, set {placement.setting}"
