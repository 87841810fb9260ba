"""Wikimedia's conftool data (`node/`, `dbconfig-instance/`) and its `service.yaml`."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, RootModel

from resources.sources.reading import Reading, ReadOptions, files_under
from resources.sources.records import Row, chunk_of, parsed, yaml_documents


class _Pool(BaseModel):
    cluster: str | None = None
    service: str | None = None


class _Balancer(BaseModel):
    conftool: _Pool = _Pool()


class _Service(BaseModel):
    lvs: _Balancer = _Balancer()
    aliases: list[str] = []
    team: str | None = None


_Services = RootModel[dict[str, _Service]]
# Data centre, cluster, host, and the pools that the host serves.
_Nodes = RootModel[dict[str, dict[str, dict[str, list[str]] | None]]]
_Databases = RootModel[dict[str, list[str]]]


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    for file in files_under(path, [".yaml", ".yml"]):
        folder, rows = file.absolute().parent.name, []
        for document in yaml_documents(file, options.encoding):
            if isinstance(document, dict) and "service::catalog" in document:
                rows += parsed(_Services, 1, document["service::catalog"], _services)
            elif folder == "dbconfig-instance":
                rows += parsed(_Databases, 1, document, _databases)
            elif folder == "node" or not path.is_dir():
                rows += parsed(_Nodes, 1, document, _hosts)
        if rows:
            yield Reading(file, "catalogue", chunk_of(rows))


def _services(services: RootModel[dict[str, _Service]]) -> Iterator[Row]:
    for name, service in services.root.items():
        pool = service.lvs.conftool
        aliases = ";".join([*service.aliases, f"{name}.discovery.wmnet"])
        yield {
            "name": name,
            "kind": "service",
            "team": service.team,
            "aliases": aliases,
            "cluster": pool.cluster,
            "role": pool.service,
        }


def _hosts(nodes: RootModel[dict[str, dict[str, dict[str, list[str]] | None]]]) -> Iterator[Row]:
    for data_centre, clusters in nodes.root.items():
        for cluster, hosts in clusters.items():
            for host, pools in (hosts or {}).items():
                about = {"name": host, "kind": "host", "cluster": cluster, "data_centre": data_centre}
                yield from ({**about, "role": pool} for pool in pools or [""])


def _databases(databases: RootModel[dict[str, list[str]]]) -> Iterator[Row]:
    for data_centre, hosts in databases.root.items():
        for host in hosts:
            yield {
                "name": f"{host}.{data_centre}.wmnet",
                "kind": "host",
                "role": "database",
                "data_centre": data_centre,
            }
