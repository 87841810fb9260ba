"""All that `ontoscope up` runs besides the web app: Dagster's processes, and the chores."""

import contextlib
import logging
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NoReturn

import dagster as dg

from observability_assets.operations import hand_over, parts
from observability_assets.operations.progress import Progress, ProgressWatch
from observability_assets.operations.supervisor import POLL_SECONDS, Supervisor
from observability_assets.reports.links import WEB_URL_VARIABLE
from resources.config.errors import InputError
from resources.lake.home import Home, open_home
from resources.lake.scratch import sweep_scratch
from resources.orchestration import recovery, upkeep
from resources.orchestration.instance import dagster_home

RECOVERY_SECONDS = 5
PROGRESS_SECONDS = 30
PRUNING_SECONDS = 60
# How long each kind of pruning may go on at a time.
PRUNING_BUDGET_SECONDS = 10
# A look at the work that is older than this shows that the chores themselves are stuck.
STALE_SECONDS = 300
# At Dagster's defaults, looking at freshness and for runs to retry is much of what an idle daemon does.
_DAEMON_PACE = {"FRESHNESS_DAEMON_INTERVAL_SECONDS": "300", "DAGSTER_EVENT_LOG_CONSUMER_DAEMON_INTERVAL_SECONDS": "15"}


class Service:
    def __init__(
        self,
        home: Home,
        instance: dg.DagsterInstance,
        supervisor: Supervisor,
        private: Path,
        say: Callable[[str], None],
    ) -> None:
        self._home, self._instance, self._supervisor, self._private, self._say = (
            home,
            instance,
            supervisor,
            private,
            say,
        )
        self._first_hour, self._suspects = home.first_hour(), set[str]()
        self._watch, self._progress, self._looked = ProgressWatch(instance), Progress(), time.monotonic()

    def checks(self) -> dict[str, bool]:
        """For /health."""
        is_working = not self._progress.stalled and time.monotonic() - self._looked < STALE_SECONDS
        return {**self._supervisor.states(), "work": is_working, "tenants": not self._progress.behind}

    def hand_over(self, tenant: str, traceparent: str) -> bool:
        """Whether the investigator has taken on the tenant's new alerts."""
        return hand_over.ask(self._private / parts.ALERTS_SOCKET, tenant, traceparent)

    def run(self, on_ready: Callable[[], None]) -> NoReturn:
        """Until it is interrupted. `on_ready` is called when every part has first answered."""
        chores = {
            self._supervisor.look_after_itself: RECOVERY_SECONDS,
            self._recover: RECOVERY_SECONDS,
            self._follow_first_hour: PROGRESS_SECONDS,
            self._look_at_work: PROGRESS_SECONDS,
            self._prune: PRUNING_SECONDS,
            self._tidy: 3600,
        }
        due, is_ready = dict.fromkeys(chores, 0.0), False
        with self._supervisor.running():
            while True:
                for chore in (each for each in chores if due[each] <= time.monotonic()):
                    _attempt(chore)
                    due[chore] = time.monotonic() + chores[chore]
                if not is_ready and (is_ready := all(self._supervisor.states().values())):
                    on_ready()
                time.sleep(RECOVERY_SECONDS if is_ready else POLL_SECONDS)

    def _recover(self) -> None:
        self._suspects = recovery.fail_dead_runs(self._home, self._instance, self._suspects)
        recovery.resume_backfills(self._instance)

    def _follow_first_hour(self) -> None:
        """Older data moves the first partition back, and retention moves it on. It is read when the code is loaded."""
        now = open_home(self._home.path).first_hour()
        if now != self._first_hour and not recovery.warm_runs(self._instance):
            self._first_hour = now
            self._supervisor.replace(parts.CODE_SERVER)

    def _look_at_work(self) -> None:
        before, now = self._progress, self._watch.look(open_home(self._home.path))
        self._progress, self._looked = now, time.monotonic()
        for tenant, why in sorted(now.behind.items() - before.behind.items()):
            if tenant not in before.behind:
                self._say(f"The tenant {tenant} is behind: {why}.")
        for tenant in sorted(before.behind.keys() - now.behind.keys()):
            self._say(f"The tenant {tenant} has caught up.")
        if now.stalled != before.stalled:
            self._say(f"Work is not getting done: {now.stalled}." if now.stalled else "Work is getting done again.")

    def _prune(self) -> None:
        home = open_home(self._home.path)
        upkeep.forget_routine_runs(home, self._instance, PRUNING_BUDGET_SECONDS)
        upkeep.forget_old_runs(home, self._instance, PRUNING_BUDGET_SECONDS)

    def _tidy(self) -> None:
        sweep_scratch(self._home)
        upkeep.forget_runless_events(self._instance)


@contextlib.contextmanager
def open_service(
    home: Home, instance: dg.DagsterInstance, port: int, web_url: str, say: Callable[[str], None]
) -> Iterator[Service]:
    folder = dagster_home(home)
    environment = {"DAGSTER_HOME": str(folder), "ONTOSCOPE_HOME": str(home.path), WEB_URL_VARIABLE: web_url}
    environment |= _DAEMON_PACE
    # Not in the home, whose path may be longer than a socket's can be.
    with tempfile.TemporaryDirectory(prefix="ontoscope-") as private:
        supervisor = Supervisor(
            parts.parts_of(home, instance, port, Path(private)), folder / "server.log", environment, say
        )
        yield Service(home, instance, supervisor, Path(private), say)


def _attempt(chore: Callable[[], None]) -> None:
    """The receivers must go on, whatever becomes of a chore. /health reports settings that cannot be read."""
    try:
        with contextlib.suppress(InputError):
            chore()
    except Exception as error:  # noqa: BLE001
        logging.getLogger(__name__).warning("%s failed, and will be tried again: %s", chore.__name__.strip("_"), error)
