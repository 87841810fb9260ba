"""A CronJob and its runs."""

from tests.clusters import kubelet
from tests.clusters.cluster import DAY, HOUR, Revision, Workload, name_of
from tests.clusters.workloads import clone, remove, start_pod, template_of

BACKOFF_LIMIT = 1
FAILURES = {
    "BackoffLimitExceeded": "Job has reached the specified backoff limit",
    "DeadlineExceeded": "Job was active longer than specified deadline",
}


def add_cron_job(cluster):
    """Hourly, and due when a fault would begin. Its newest run is left to `run_job`."""
    name = cluster.draw.choice(["invoice-export", "reindex", "reconcile-ledger"])
    template = template_of({cluster.label: name}, name, f"{cluster.registry}/{name}:2.3.0", restartPolicy="Never")
    spec = {
        "schedule": f"{cluster.time(cluster.began).minute} * * * *",
        "concurrencyPolicy": "Forbid",
        "suspend": False,
        "jobTemplate": {"spec": {"backoffLimit": BACKOFF_LIMIT, "activeDeadlineSeconds": 45, "template": template}},
    }
    cluster.cron_job = cluster.add("CronJob", cluster.namespace, name, 80 * DAY, spec=spec, status={})
    for hours in (2, 1, 0):
        run_job(cluster, hours * HOUR + cluster.began)


def run_job(cluster, age, failure=None):
    """It replaces any run that was due at that time."""
    cron_job, due = cluster.cron_job, cluster.time(age).replace(second=0)
    name = f"{name_of(cron_job)}-{int(due.timestamp()) // 60}"
    if replaced := cluster.workloads.get((cluster.namespace, name)):
        for each in (replaced.object, *replaced.pods):
            cluster.delete(each)
            cluster.events.pop(each["metadata"]["uid"], None)
        cluster.events.pop(cron_job["metadata"]["uid"], None)
    spec = clone(cron_job["spec"]["jobTemplate"]["spec"]) | {"completions": 1, "parallelism": 1}
    labels = spec["template"]["metadata"]["labels"]
    labels |= {"job-name": name, "batch.kubernetes.io/job-name": name}
    job = cluster.add("Job", cluster.namespace, name, age, labels, cron_job, spec=spec)
    workload = cluster.workloads[cluster.namespace, name] = Workload(job, None)
    workload.revisions.append(Revision(spec["template"], age, "", job))
    cluster.event(cron_job, "SuccessfulCreate", f"Created job {name}", age, source="cronjob-controller")
    attempts = BACKOFF_LIMIT + 1 if failure == "BackoffLimitExceeded" else 1
    for attempt in range(attempts):
        pod = start_pod(cluster, workload, age - 22 * attempt)
        if failure == "DeadlineExceeded":
            remove(cluster, workload, [pod], age - 45)
        else:
            kubelet.finish(cluster, pod, age - 22 * attempt - 12, 1 if failure else 0)
    end, status = age - (46 if failure else 15), {"startTime": cluster.ago(age), "ready": 0}
    if failure:
        conditions = [
            cluster.condition(kind, True, end, failure, FAILURES[failure]) for kind in ("FailureTarget", "Failed")
        ]
        job["status"] = status | {"failed": attempts, "conditions": conditions}
        cluster.warn(job, failure, FAILURES[failure], end, source="job-controller")
    else:
        conditions = [cluster.condition("Complete", True, end)]
        job["status"] = status | {"succeeded": 1, "completionTime": cluster.ago(end), "conditions": conditions}
        cluster.event(job, "Completed", "Job completed", end, source="job-controller")
    statuses = [each["status"] for each in cluster.all("Job")]
    cron_job["status"] = {
        "lastScheduleTime": max(each["startTime"] for each in statuses),
        "lastSuccessfulTime": max(each.get("completionTime", "") for each in statuses),
    }
    return workload
