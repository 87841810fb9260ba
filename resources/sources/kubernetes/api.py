"""Reads a cluster through the official client, which knows every way to sign in. It only ever sends GET."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from os import environ
from typing import Any

import urllib3
import yaml
from kubernetes import client, config
from kubernetes.watch.watch import iter_resp_lines

from resources.config.errors import InputError
from resources.config.source_settings import Kubernetes
from resources.sources.kubernetes.dump import items_of

PAGE_SIZE = 500
_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1"


@dataclass(frozen=True)
class Resource:
    kind: str
    plural: str
    version: str = "v1"
    is_namespaced: bool = True

    def path(self, namespace: str) -> str:
        within = f"/namespaces/{namespace}" if namespace else ""
        return f"/{'apis' if '/' in self.version else 'api'}/{self.version}{within}/{self.plural}"


RESOURCES = (
    *(Resource(kind, f"{kind.lower()}s") for kind in ("Pod", "Service", "Event", "ConfigMap", "Secret")),
    *(Resource(kind, f"{kind.lower()}s") for kind in ("ServiceAccount", "ResourceQuota", "LimitRange")),
    Resource("PersistentVolumeClaim", "persistentvolumeclaims"),
    *(Resource(kind, f"{kind.lower()}s", is_namespaced=False) for kind in ("Node", "Namespace", "PersistentVolume")),
    *(
        Resource(kind, f"{kind.lower()}s", "apps/v1")
        for kind in ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")
    ),
    *(Resource(kind, f"{kind.lower()}s", "batch/v1") for kind in ("Job", "CronJob")),
    Resource("EndpointSlice", "endpointslices", "discovery.k8s.io/v1"),
    Resource("Ingress", "ingresses", "networking.k8s.io/v1"),
    Resource("IngressClass", "ingressclasses", "networking.k8s.io/v1", is_namespaced=False),
    Resource("NetworkPolicy", "networkpolicies", "networking.k8s.io/v1"),
    Resource("StorageClass", "storageclasses", "storage.k8s.io/v1", is_namespaced=False),
    Resource("HorizontalPodAutoscaler", "horizontalpodautoscalers", "autoscaling/v2"),
)


class Refused(InputError):
    """The cluster is there, but does not show this."""


class Expired(InputError):
    """The cluster no longer has the changes since that version."""


def scopes_of(source: Kubernetes) -> list[tuple[Resource, str]]:
    """What to list, each in one namespace or in all."""
    return [
        (resource, namespace)
        for resource in RESOURCES
        if resource.plural not in source.skip
        for namespace in (source.namespaces if resource.is_namespaced and source.namespaces else [""])
    ]


class Api:
    def __init__(self, source: Kubernetes) -> None:
        self._source, self._client = source, _client_for(source)

    def list(self, resource: Resource, namespace: str) -> tuple[list[Any], str]:
        """All its objects, and the version to watch from."""
        items, query = [], {"limit": str(PAGE_SIZE)}
        while True:
            with self._get(resource.path(namespace), query, _accepted(resource, "List")) as reply:
                page = json.loads(reply.data)
            items += [_typed(resource, each) for each in items_of(page)]
            if not (token := page["metadata"].get("continue")):
                return items, page["metadata"]["resourceVersion"]
            query["continue"] = token

    def watch(self, resource: Resource, namespace: str, since: str, seconds: int) -> Iterator[tuple[str, Any]]:
        """Each change with its type, and bookmarks. The first is `OPEN`, once the server has accepted the watch."""
        query = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": since,
            "timeoutSeconds": str(seconds),
        }
        with self._get(resource.path(namespace), query, _accepted(resource, ""), seconds) as reply:
            yield "OPEN", {"metadata": {"resourceVersion": since}}
            for event in map(json.loads, filter(None, iter_resp_lines(reply))):
                if event["type"] == "ERROR":
                    raise _error(event["object"].get("code"), event["object"].get("message"))
                yield event["type"], _typed(resource, event["object"])

    def log(self, namespace: str, pod: str, container: str, lines: int, previous: bool) -> str:
        query = {"container": container, "tailLines": str(lines), "timestamps": "true", "limitBytes": str(1 << 20)}
        query["previous"] = str(previous).lower()
        with self._get(f"/api/v1/namespaces/{namespace}/pods/{pod}/log", query, "*/*") as reply:
            return str(reply.data.decode(errors="replace"))

    @contextmanager
    def _get(self, path: str, query: dict[str, str], accept: str, seconds: int = 0) -> Iterator[Any]:
        try:
            reply = self._send(path, query, accept, seconds)
            if reply.status == HTTPStatus.UNAUTHORIZED:
                # The token may have been replaced where it came from.
                reply.close()
                self._client = _client_for(self._source)
                reply = self._send(path, query, accept, seconds)
            try:
                if reply.status != HTTPStatus.OK:
                    raise _error(reply.status, reply.reason)
                yield reply
            finally:
                reply.close()
        except (urllib3.exceptions.HTTPError, client.ApiException, ValueError, KeyError) as error:
            cause = str(getattr(error, "reason", None) or error).rpartition(": ")[2]
            raise InputError(f"the cluster at {self._client.configuration.host} cannot be read: {cause}") from None

    def _send(self, path: str, query: dict[str, str], accept: str, seconds: int) -> Any:
        request = self._client.param_serialize(
            "GET",
            path,
            query_params=list(query.items()),
            header_params={"Accept": accept},
            auth_settings=["BearerToken"],
        )
        wait = self._source.timeout_seconds
        return self._client.call_api(*request, _request_timeout=(wait, wait + seconds)).response


def _accepted(resource: Resource, suffix: str) -> str:
    """With no second choice, a server that cannot leave out a Secret's data refuses."""
    return _METADATA.format(suffix) if resource.kind == "Secret" else "application/json"


def _typed(resource: Resource, item: dict[str, Any]) -> dict[str, Any]:
    return {**item, "kind": resource.kind, "apiVersion": resource.version}


def _error(status: int | None, message: str | None) -> InputError:
    if status == HTTPStatus.GONE:
        return Expired(str(message))
    if status in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
        return Refused("forbidden" if status == HTTPStatus.FORBIDDEN else "not served")
    if status == HTTPStatus.UNAUTHORIZED:
        return InputError("the cluster does not accept the credentials; check them with `kubectl get pods`")
    return InputError(f"the cluster answered {status}: {message}")


def _client_for(source: Kubernetes) -> Any:
    settings = client.Configuration()
    path = str(source.kubeconfig or environ.get("KUBECONFIG") or "")
    try:
        if not path and not source.context and "KUBERNETES_SERVICE_HOST" in environ:
            config.load_incluster_config(settings)
        else:
            config.load_kube_config(path or None, source.context, settings, persist_config=False)
    except (config.ConfigException, yaml.YAMLError, OSError, TypeError, AttributeError) as error:
        raise InputError(
            f"the kubeconfig {path or '~/.kube/config'} names no cluster to read: {' '.join(str(error).split())}"
        ) from None
    settings.retries, settings.connection_pool_maxsize = 0, 2 * len(scopes_of(source))
    return client.ApiClient(settings)
