"""All that a rule may look at."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from observability_assets.kubernetes.addresses import Address, addresses_of
from observability_assets.kubernetes.cluster import Cluster
from observability_assets.kubernetes.logs import Logs
from observability_assets.kubernetes.versions import Ref, ref_of
from resources.sources.kubernetes.objects import Service


class RuleContext:
    def __init__(self, cluster: Cluster, logs: Logs | None = None) -> None:
        self.cluster, self.logs = cluster, logs or Logs()

    @cached_property
    def addresses(self) -> list[Address]:
        """Those of the workloads that run."""
        running = (each for each in self.cluster.workloads.values() if each.pods or each.wanted)
        return [address for workload in running for address in addresses_of(self.cluster, workload)]

    def addresses_to(self, service: Ref) -> Sequence[Address]:
        return self._by_service.get(service, [])

    def addresses_from(self, caller: Ref) -> Sequence[Address]:
        return self._by_caller.get(caller, [])

    @cached_property
    def resolvers(self) -> list[Ref]:
        """The cluster's DNS, which every pod calls."""
        return [ref_of(each) for each in self.cluster.all(Service) if each.name in ("kube-dns", "coredns")]

    @cached_property
    def callers_and_callees(self) -> set[tuple[Ref, Ref]]:
        return {(address.caller, callee) for address, _, callee in self.calls}

    @cached_property
    def calls(self) -> list[tuple[Address, Service, Ref]]:
        """Each address of a Service that exists, with each other workload behind that."""
        return [
            (address, service, workload.ref)
            for address in self.addresses
            if (service := self.cluster.get(Service, address.service))
            for workload in self.cluster.behind(service)
            if workload.ref != address.caller
        ]

    def services_of(self, workload: Ref) -> Sequence[Service]:
        return self._services.get(workload, [])

    @cached_property
    def _services(self) -> dict[Ref, list[Service]]:
        found = defaultdict(list)
        for service in self.cluster.all(Service):
            for workload in self.cluster.behind(service):
                found[workload.ref].append(service)
        return found

    @cached_property
    def _by_service(self) -> dict[Ref, list[Address]]:
        found = defaultdict(list)
        for address in self.addresses:
            found[address.service].append(address)
        return found

    @cached_property
    def _by_caller(self) -> dict[Ref, list[Address]]:
        found = defaultdict(list)
        for address in self.addresses:
            found[address.caller].append(address)
        return found
