"""A CronJob whose newest run failed."""

from tests.clusters.cluster import name_of
from tests.clusters.faults.injection import finding
from tests.clusters.jobs import run_job


@finding("crash")
def job_exhausts_retries(cluster):
    job = run_job(cluster, cluster.began, "BackoffLimitExceeded")
    for attempt, pod in enumerate(job.pods):
        cluster.log(job, pod, cluster.began - 22 * attempt - 12, "ERROR ValueError: unknown currency code 'XTS'")
    return name_of(cluster.cron_job)


@finding("crash", "resources")
def job_passes_deadline(cluster):
    run_job(cluster, cluster.began, "DeadlineExceeded")
    return name_of(cluster.cron_job)
