"""Dagster on PostgreSQL, with its runs launched through Celery over Redis."""

import os
from typing import Any

from resources.settings import Cluster
from resources.source_settings import secret

CELERY = {
    # A worker takes a run only when it has a place for it.
    "task_acks_late": True,
    "worker_prefetch_multiplier": 1,
    # Longer than a run may take, or Redis would hand it out again.
    "broker_transport_options": {"visibility_timeout": 7 * 3600},
    # Each run loads the definitions anew, as the first partition may have moved.
    "worker_max_tasks_per_child": 1,
}


def instance_settings(cluster: Cluster) -> dict[str, Any]:
    """What a cluster changes in dagster.yaml."""
    redis = {"env": cluster.redis_env}
    launcher = {"broker": redis, "backend": redis, "config_source": CELERY}
    bulk = max(cluster.runs - 1, 1)
    limits = [{"key": key, "limit": bulk} for key in ("ontoscope/bulk", "dagster/backfill")]
    return {
        "storage": {"postgres": {"postgres_url": {"env": cluster.postgres_env}}},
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
