"""Does, for some of the tenants, what `up` and their teams would do in a day."""

import statistics
import time
from contextlib import contextmanager
from dataclasses import dataclass, field

from observability_assets import on_demand, runs
from observability_assets.datasets.planning import Planner
from observability_assets.feedback.reviewing import ReviewRequest, judge
from observability_assets.registry import GRAPH
from observability_assets.remediation import execution, reviews
from observability_assets.remediation.card import Notes
from observability_assets.reports import notifying
from resources.config.clock import HOUR, MINUTE, Window
from resources.lake.home import open_home
from resources.lake.incident_files import entries, outcomes
from resources.lake.partition import incident_place
from resources.lake.tenant import open_tenant
from resources.orchestration import upkeep
from resources.orchestration.instance import open_instance
from tests import building
from tests.alerts import alert, webhook
from tests.benchmarks.soak import shop
from tests.servers import wait_for

# In the hour of the fault.
BEGINS, FIRES, PAGES, ENDS = 28 * MINUTE, 34 * MINUTE, 35 * MINUTE, 40 * MINUTE
HARVESTED = 5 * MINUTE
# A light tenant has a fault on one of this many days.
DAYS_A_FAULT = 3
VISITED, VISITS = ("incidents", "review", "incidents/{}"), 3
INVESTIGATION = GRAPH.downstream("evidence_bundle") - {notifying.DATASET, execution.FIX_RUNS}


@dataclass
class Team:
    """The first is the full one: it sends all day, gives verdicts, and has its work done in Dagster runs.

    The others send for one hour a day, and the builder that a run would use is called directly.
    """

    number: int
    cursor: str = ""
    # The day's fault, its incident, whether that was blamed on it, and the CPU seconds that things took.
    fault: shop.Fault | None = None
    incident: str = ""
    is_right: bool = False
    spent: dict = field(default_factory=dict)

    @property
    def name(self):
        return f"shop-{self.number}"

    @property
    def is_full(self):
        return self.number == 0


class Server:
    def __init__(self, web, jump, numbers):
        self._web, self._jump, self._teams = web, jump, [*map(Team, numbers)]

    def live(self, number, midnight):
        """The hour of the fault moves from day to day, or it would soon count as routine."""
        day, hour = Window(midnight, midnight + 24 * HOUR), midnight + (1 + 7 * number % 22) * HOUR
        fault = shop.Fault(shop.SERVICES[1 + number % 2], hour + BEGINS, hour + ENDS)
        for team in self._teams:
            team.fault = fault if team.is_full or (team.number - 1 - number) % DAYS_A_FAULT == 0 else None
            team.spent, team.is_right = {}, False
        for moment, step in (
            (hour + HARVESTED, self._before),
            (hour + PAGES, self._page),
            (hour + HOUR + HARVESTED, self._after),
            (day.end, self._night),
        ):
            self._jump(moment)
            for team in self._teams:
                step(team, day, hour)
        return [{"number": team.number, "is_right": team.is_right, **team.spent} for team in self._teams]

    def prune(self):
        with open_instance(home := open_home()) as instance:
            for forget in (upkeep.forget_routine_runs, upkeep.forget_old_runs):
                while forget(home, instance, seconds=600):
                    pass
            upkeep.forget_runless_events(instance)

    def _before(self, team, day, hour):
        if team.is_full:
            self._harvest(team, Window(day.start, hour))

    def _page(self, team, day, hour):
        if not team.fault:
            return
        self._send(team, Window(hour, hour + PAGES))
        with open_tenant(team.name) as tenant, _timed(team, "answer"):
            self._post(team, "alertmanager", webhook(alert(hour + FIRES, service="web")))
            (team.incident,) = wait_for(lambda: [each.id for each in entries(tenant) if each.start >= hour], pause=0.2)
            if team.is_full:
                runs.investigate_incident(tenant, team.incident)
            else:
                _build(tenant, INVESTIGATION, [incident_place(team.incident)])
            team.is_right = outcomes(tenant)[team.incident].likeliest == team.fault.service
        taken = {"action": "acknowledge", "by": "on-call"}
        self._web.post(f"/api/t/{team.name}/incidents/{team.incident}/history", json=taken).raise_for_status()

    def _after(self, team, day, hour):
        self._harvest(team, Window(hour + PAGES if team.fault else hour, hour + HOUR))
        if not team.fault:
            return
        with open_tenant(team.name) as tenant:
            self._post(team, "alertmanager", webhook(alert(hour + FIRES, team.fault.end, service="web")))
            wait_for(lambda: all(each.status == "resolved" for each in entries(tenant)), pause=0.2)
            # Not through the form, which learns in a new process, where the time is real.
            if team.is_full:
                judge(tenant, team.incident, ReviewRequest("corrected", "on-call", Notes(), None, team.fault.service))
                on_demand.feedback(tenant, reviews.DATASET)
                runs.learn_from_verdicts(tenant)

    def _night(self, team, day, hour):
        if team.is_full:
            self._harvest(team, Window(hour + HOUR, day.end))
        with open_tenant(team.name) as tenant:
            on_demand.perform(tenant, "retention")
        if team.fault:
            team.spent["pages"] = statistics.median(self._visit(team) for _ in range(VISITS))

    def _visit(self, team):
        began = time.process_time()
        for page in VISITED:
            self._web.get(f"/t/{team.name}/{page.format(team.incident)}").raise_for_status()
        return time.process_time() - began

    def _harvest(self, team, window):
        """Builds what the sensor `new_data` would find due."""
        self._send(team, window)
        with open_tenant(team.name) as tenant, _timed(team, "harvests"):
            plan, team.cursor = Planner(GRAPH).due(tenant, [], team.cursor)
            if team.is_full:
                runs.materialize(tenant, plan.hours, plan.assets(plan.hours))
            else:
                _build(tenant, plan.assets(plan.hours), plan.hours)
                building.incidents(tenant)

    def _send(self, team, window):
        for path, export in shop.exports(window, team.fault):
            self._post(team, path, export)

    def _post(self, team, receiver, body):
        self._web.post(f"/t/{team.name}/{receiver}", json=body).raise_for_status()


def _build(tenant, names, places):
    """As a run's steps do."""
    for asset in (each for each in GRAPH if each.name in names):
        builder = building.builder(tenant)
        for place in places:
            builder.materialize(asset, place)


@contextmanager
def _timed(team, what):
    began = time.process_time()
    yield
    team.spent[what] = team.spent.get(what, 0) + time.process_time() - began
