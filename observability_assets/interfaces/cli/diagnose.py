import json
from pathlib import Path
from typing import Annotated

import typer

from observability_assets.interfaces.cli.terminal import AsJson, err, printable


def diagnose(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Files or folders from kubectl, to read in place of a cluster.")
    ] = None,
    kubeconfig: Annotated[Path | None, typer.Option(help="In place of $KUBECONFIG or ~/.kube/config.")] = None,
    context: Annotated[str | None, typer.Option(help="In place of the current context.")] = None,
    namespace: Annotated[
        list[str] | None, typer.Option("--namespace", "-n", help="Read only this one. It may be repeated.")
    ] = None,
    html: Annotated[Path | None, typer.Option(help="Write the report to this file, which needs nothing else.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say what is wrong in a Kubernetes cluster. It needs no set-up, changes nothing and keeps nothing."""
    if paths and (kubeconfig or context or namespace):
        raise typer.BadParameter("--kubeconfig, --context and --namespace are for a cluster, and not for files")

    from pydantic import ValidationError

    from observability_assets.interfaces.cli.answer_view import as_fields, show
    from observability_assets.investigation.inquiry import investigate_window
    from observability_assets.operations import first_look
    from observability_assets.remediation.proposal import propose
    from observability_assets.reports.composing import compose
    from observability_assets.reports.rendering import as_html
    from resources.config.source_settings import Kubernetes

    try:
        path = kubeconfig and kubeconfig.expanduser().absolute()
        source = Kubernetes(type="kubernetes", kubeconfig=path, context=context, namespaces=namespace or [])
    except ValidationError:
        raise typer.BadParameter("a namespace's name has only small letters, digits and hyphens") from None
    with first_look.scratch_tenant() as tenant:
        for note in first_look.land_dump(tenant, paths) if paths else first_look.land_cluster(tenant, source):
            err.print(printable(note), soft_wrap=True)
        question = first_look.last_minutes(tenant)
        answer = investigate_window(tenant, question)
        card = propose(tenant, answer, None)
        if html:
            html.write_text(as_html(compose(tenant, question, answer, card)), encoding="utf-8")
    if as_json:
        print(json.dumps(as_fields(answer, card)))
    else:
        show(answer, card, in_brief=True)
