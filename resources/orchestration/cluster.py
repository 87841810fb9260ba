"""Dagster on PostgreSQL, with its runs launched through Celery over Redis."""

import os
from typing import Any

from resources.config.settings import Cluster
from resources.config.source_settings import secret
from resources.state import postgres

_POSTGRES_VARIABLE = "ONTOSCOPE_DAGSTER_POSTGRES"
CELERY = {
    # A worker takes a run only when it has a place for it.
    "task_acks_late": True,
    "worker_prefetch_multiplier": 1,
    # Longer than a run may take, or Redis would hand it out again.
    "broker_transport_options": {"visibility_timeout": 7 * 3600},
    # Each run loads the definitions anew, as the first partition may have moved.
    "worker_max_tasks_per_child": 1,
}


def export_urls(cluster: Cluster) -> None:
    """For Dagster's processes. Its SQL works only with psycopg2, which is not SQLAlchemy's default."""
    secret(cluster.redis_env)
    url = postgres.url_from(cluster.postgres_env).set(drivername="postgresql+psycopg2")
    os.environ[_POSTGRES_VARIABLE] = url.render_as_string(hide_password=False)


def joined(config: dict[str, Any], cluster: Cluster) -> dict[str, Any]:
    """dagster.yaml, with what a cluster changes in it."""
    redis = {"env": cluster.redis_env}
    launcher = {"broker": redis, "backend": redis, "config_source": CELERY}
    bulk = max(cluster.runs - 1, 1)
    limits = [{"key": key, "limit": bulk} for key in ("ontoscope/bulk", "dagster/backfill")]
    return config | {
        # While a worker is missing, a launched run waits for another.
        "run_monitoring": {"start_timeout_seconds": 1800, **config.get("run_monitoring", {})},
        "storage": {"postgres": {"postgres_url": {"env": _POSTGRES_VARIABLE}}},
        "run_launcher": {"module": "dagster_celery.launcher", "class": "CeleryRunLauncher", "config": launcher},
        "concurrency": {"runs": {"max_concurrent_runs": cluster.runs, "tag_concurrency_limits": limits}},
        # So that a backfill outlives a worker.
        "run_retries": {"enabled": True, "max_retries": 2},
    }


def work(cluster: Cluster, runs: int) -> None:
    """Until it is told to stop. A run finds its instance in $DAGSTER_HOME."""
    from dagster_celery.make_app import make_app
    from dagster_celery.tasks import create_execute_job_task, create_resume_job_task

    redis = secret(cluster.redis_env)
    app = make_app({"broker": redis, "backend": redis, "config_source": CELERY})  # type: ignore[no-untyped-call]
    create_execute_job_task(app)
    create_resume_job_task(app)
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(
        ["--quiet", "worker", "--queues=dagster", f"--concurrency={runs}", f"--hostname={os.getpid()}@%h", *alone]
    )
