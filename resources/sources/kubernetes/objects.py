"""The fields of Kubernetes' objects that Ontoscope reads. An object that does not fit is rejected when it lands."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, AliasChoices, AliasPath, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

Time = Annotated[datetime, AfterValidator(lambda time: time if time.tzinfo else time.replace(tzinfo=UTC))]
Labels = dict[str, str]
# Such as "500m" or "2Gi", by the name of the resource.
Quantities = dict[str, str]


def _at(*path: str, **options: Any) -> Any:
    """A field that lies deeper in the JSON."""
    return Field(validation_alias=AliasPath(*path), **options)


class Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True, frozen=True)


class Named(Part):
    name: str = ""


class Link(Named):
    kind: str = ""
    namespace: str = ""
    uid: str = ""
    controller: bool = False


class Source(Named):
    """A Secret or ConfigMap, or one of its keys."""

    key: str = ""
    optional: bool = False


class Requirement(Part):
    key: str
    operator: str
    values: tuple[str, ...] = ()


class Selector(Part):
    match_labels: Labels = {}
    match_expressions: tuple[Requirement, ...] = ()


class Condition(Part):
    type: str
    status: str
    reason: str = ""
    message: str = ""
    last_transition_time: Time | None = None
    last_update_time: Time | None = None


class Edit(Part):
    time: Time | None = None
    subresource: str = ""


class Object(Part):
    """Of any kind."""

    kind: str
    metadata: Named
    name: str = _at("metadata", "name", min_length=1, max_length=1000)
    namespace: str = _at("metadata", "namespace", default="", max_length=1000)
    uid: str = _at("metadata", "uid", default="")
    resource_version: str = _at("metadata", "resourceVersion", default="")
    created: Time | None = _at("metadata", "creationTimestamp", default=None)
    deleted: Time | None = _at("metadata", "deletionTimestamp", default=None)
    labels: Labels = _at("metadata", "labels", default_factory=dict)
    annotations: Labels = _at("metadata", "annotations", default_factory=dict)
    owners: tuple[Link, ...] = _at("metadata", "ownerReferences", default=())
    edits: tuple[Edit, ...] = _at("metadata", "managedFields", default=())

    @property
    def controller(self) -> Link | None:
        return max(self.owners, key=lambda each: each.controller, default=None)

    @property
    def edited(self) -> datetime | None:
        """When more than its status was last written. kubectl leaves this out unless it is asked."""
        return max((each.time for each in self.edits if each.time and not each.subresource), default=None)


class Reporting(Object):
    conditions: tuple[Condition, ...] = _at("status", "conditions", default=())

    def condition(self, name: str, status: str | None = None) -> Condition | None:
        return next((each for each in self.conditions if each.type == name and status in (None, each.status)), None)


class Port(Named):
    container_port: int = 0
    protocol: str = "TCP"


class Probe(Part):
    port: int | str | None = Field(
        default=None,
        validation_alias=AliasChoices(*(AliasPath(how, "port") for how in ("httpGet", "tcpSocket", "grpc"))),
    )
    initial_delay_seconds: int = 0
    period_seconds: int = 10
    failure_threshold: int = 3


class Variable(Named):
    value: str = ""
    secret: Source | None = _at("valueFrom", "secretKeyRef", default=None)
    config_map: Source | None = _at("valueFrom", "configMapKeyRef", default=None)


class Variables(Part):
    secret_ref: Source | None = None
    config_map_ref: Source | None = None


class Mount(Named):
    mount_path: str = ""


class Container(Named):
    image: str = ""
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    ports: tuple[Port, ...] = ()
    env: tuple[Variable, ...] = ()
    env_from: tuple[Variables, ...] = ()
    volume_mounts: tuple[Mount, ...] = ()
    requests: Quantities = _at("resources", "requests", default_factory=dict)
    limits: Quantities = _at("resources", "limits", default_factory=dict)
    liveness_probe: Probe | None = None
    readiness_probe: Probe | None = None
    startup_probe: Probe | None = None


class Volume(Named):
    claim: str = _at("persistentVolumeClaim", "claimName", default="")
    secret: str = _at("secret", "secretName", default="")
    secret_is_optional: bool = _at("secret", "optional", default=False)
    config_map: Source | None = None


class Taint(Part):
    """Or a toleration of one."""

    key: str = ""
    value: str = ""
    effect: str = ""
    operator: str = "Equal"
    time_added: Time | None = None

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"


class PodSpec(Part):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    volumes: tuple[Volume, ...] = ()
    node_name: str = ""
    node_selector: Labels = {}
    node_affinity: tuple[Selector, ...] = _at(
        "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms", default=()
    )
    tolerations: tuple[Taint, ...] = ()
    scheduler_name: str = "default-scheduler"
    scheduling_gates: tuple[Named, ...] = ()
    service_account_name: str = ""
    image_pull_secrets: tuple[Named, ...] = ()
    dns_policy: str = "ClusterFirst"
    host_network: bool = False
    host_aliases: tuple[dict[str, Any], ...] = ()

    @property
    def all_containers(self) -> tuple[Container, ...]:
        return *self.init_containers, *self.containers


class State(Part):
    reason: str = ""
    message: str = ""
    exit_code: int = 0
    started_at: Time | None = None
    finished_at: Time | None = None


class ContainerStatus(Named):
    ready: bool = False
    restart_count: int = 0
    waiting: State | None = _at("state", "waiting", default=None)
    running: State | None = _at("state", "running", default=None)
    terminated: State | None = _at("state", "terminated", default=None)
    last_exit: State | None = _at("lastState", "terminated", default=None)


class Pod(Reporting):
    spec: PodSpec = PodSpec()
    phase: str = _at("status", "phase", default="")
    reason: str = _at("status", "reason", default="")
    message: str = _at("status", "message", default="")
    address: str = _at("status", "podIP", default="")
    statuses: tuple[ContainerStatus, ...] = _at("status", "containerStatuses", default=())
    init_statuses: tuple[ContainerStatus, ...] = _at("status", "initContainerStatuses", default=())

    @property
    def is_ready(self) -> bool:
        if ready := self.condition("Ready"):
            return ready.status == "True"
        return self.phase == "Running" and all(each.ready for each in self.statuses)

    @property
    def is_over(self) -> bool:
        return self.phase in ("Succeeded", "Failed") or bool(self.deleted)


class Workload(Reporting):
    """Anything with a template for pods."""

    template: PodSpec = _at("spec", "template", "spec", default=PodSpec())
    pod_labels: Labels = _at("spec", "template", "metadata", "labels", default_factory=dict)
    replicas: int | None = _at("spec", "replicas", default=None)
    status: dict[str, Any] = {}

    @property
    def revision(self) -> int:
        number = self.annotations.get("deployment.kubernetes.io/revision", "")
        return int(number) if number.isdecimal() and len(number) < 10 else 0


class CronJob(Workload):
    template: PodSpec = _at("spec", "jobTemplate", "spec", "template", "spec", default=PodSpec())


class ServicePort(Named):
    port: int
    target_port: int | str = 0
    protocol: str = "TCP"

    @property
    def target(self) -> int | str:
        return self.target_port or self.port


class Service(Object):
    selector: Labels = _at("spec", "selector", default_factory=dict)
    ports: tuple[ServicePort, ...] = _at("spec", "ports", default=())
    address: str = _at("spec", "clusterIP", default="")
    external_name: str = _at("spec", "externalName", default="")


class Subset(Part):
    addresses: tuple[Any, ...] = ()
    not_ready_addresses: tuple[Any, ...] = ()


class Endpoints(Object):
    subsets: tuple[Subset, ...] = ()
    # Of an EndpointSlice.
    endpoints: tuple[Any, ...] = ()

    @property
    def is_empty(self) -> bool:
        return not self.endpoints and not any(each.addresses or each.not_ready_addresses for each in self.subsets)


class Node(Reporting):
    taints: tuple[Taint, ...] = _at("spec", "taints", default=())
    unschedulable: bool = _at("spec", "unschedulable", default=False)
    allocatable: Quantities = _at("status", "allocatable", default_factory=dict)


class Storage(Object):
    """A PersistentVolume, or a claim to one."""

    phase: str = _at("status", "phase", default="")
    storage_class: str | None = _at("spec", "storageClassName", default=None)
    access_modes: tuple[str, ...] = _at("spec", "accessModes", default=())
    size: str = Field(
        default="",
        validation_alias=AliasChoices(
            AliasPath("spec", "capacity", "storage"),
            AliasPath("spec", "resources", "requests", "storage"),
            AliasPath("status", "capacity", "storage"),
        ),
    )
    selector: Selector | None = _at("spec", "selector", default=None)
    volume_name: str = _at("spec", "volumeName", default="")
    claim: Link | None = _at("spec", "claimRef", default=None)


class Quota(Object):
    hard: Quantities = _at("spec", "hard", default_factory=dict)
    used: Quantities = _at("status", "used", default_factory=dict)


class Settings(Object):
    """A ConfigMap or a Secret. Its data is None if that was not recorded."""

    data: dict[str, str] | None = None
    binary_data: dict[str, str] = {}


class Backend(Part):
    service: str = _at("service", "name", default="")
    port: int | str = Field(
        default=0, validation_alias=AliasChoices(*(AliasPath("service", "port", how) for how in ("number", "name")))
    )


class Route(Part):
    backend: Backend = Backend()


class HostRule(Part):
    paths: tuple[Route, ...] = _at("http", "paths", default=())


class Certificate(Part):
    secret_name: str = ""


class Ingress(Object):
    rules: tuple[HostRule, ...] = _at("spec", "rules", default=())
    default_backend: Backend = _at("spec", "defaultBackend", default=Backend())
    tls: tuple[Certificate, ...] = _at("spec", "tls", default=())
    ingress_class: str = _at("spec", "ingressClassName", default="")

    @property
    def backends(self) -> list[Backend]:
        every = [self.default_backend, *(path.backend for rule in self.rules for path in rule.paths)]
        return [each for each in dict.fromkeys(every) if each.service]


class Peer(Part):
    pod_selector: Selector | None = None
    namespace_selector: Selector | None = None
    ip_block: dict[str, Any] | None = None


class PolicyPort(Part):
    port: int | str | None = None
    end_port: int = 0


class PolicyRule(Part):
    peers: tuple[Peer, ...] = Field(default=(), validation_alias=AliasChoices("from", "to"))
    ports: tuple[PolicyPort, ...] = ()


class NetworkPolicy(Object):
    pod_selector: Selector = _at("spec", "podSelector", default=Selector())
    policy_types: tuple[str, ...] = _at("spec", "policyTypes", default=())
    ingress: tuple[PolicyRule, ...] = _at("spec", "ingress", default=())
    egress: tuple[PolicyRule, ...] = _at("spec", "egress", default=())


class Autoscaler(Reporting):
    target: Link = _at("spec", "scaleTargetRef", default=Link())
    max_replicas: int = _at("spec", "maxReplicas", default=0)


class Event(Object):
    """In the core API's form, or in that of events.k8s.io."""

    about: Link = Field(validation_alias=AliasChoices("involvedObject", "regarding"))
    type: str = "Normal"
    reason: str = ""
    message: str = Field(default="", validation_alias=AliasChoices("message", "note"))
    count: int = Field(
        default=1, validation_alias=AliasChoices(AliasPath("series", "count"), "count", "deprecatedCount")
    )
    first: Time | None = Field(
        default=None,
        validation_alias=AliasChoices(
            "firstTimestamp", "deprecatedFirstTimestamp", "eventTime", AliasPath("metadata", "creationTimestamp")
        ),
    )
    last: Time | None = Field(
        default=None,
        validation_alias=AliasChoices(
            AliasPath("series", "lastObservedTime"),
            "lastTimestamp",
            "deprecatedLastTimestamp",
            "eventTime",
            AliasPath("metadata", "creationTimestamp"),
        ),
    )

    def __str__(self) -> str:
        return f"{self.reason}: {self.message}"


MODELS: dict[str, type[Object]] = {
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job"), Workload),
    **dict.fromkeys(("Endpoints", "EndpointSlice"), Endpoints),
    **dict.fromkeys(("PersistentVolume", "PersistentVolumeClaim"), Storage),
    **dict.fromkeys(("ConfigMap", "Secret"), Settings),
    **{each.__name__: each for each in (Pod, CronJob, Service, Node, Ingress, NetworkPolicy, Event)},
    "ResourceQuota": Quota,
    "HorizontalPodAutoscaler": Autoscaler,
}


def parse(kind: str, body: str) -> Object:
    return MODELS.get(kind, Object).model_validate_json(body)
