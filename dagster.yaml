# Copied to $ONTOSCOPE_HOME/dagster/dagster.yaml on first use. Edit that copy to change an existing installation.

# Sends plain `dagster dev` in a checkout to the same Dagster home as the `ontoscope` commands.
instance_class:
  module: resources.orchestration.instance
  class: HomeInstance

telemetry:
  enabled: false

# No sign-up dialog.
nux:
  enabled: false

run_monitoring:
  enabled: true
  max_runtime_seconds: 21600
  # Without this, a cancelled run keeps its pool slots.
  free_slots_after_run_end_seconds: 60

concurrency:
  runs:
    # In the copy, bulk work gets one run for each of the machine's cores. One more place is for investigations.
    max_concurrent_runs: 3
    tag_concurrency_limits:
      - { key: ontoscope/bulk, limit: 2 }
      - { key: dagster/backfill, limit: 2 }

run_queue:
  dequeue_interval_seconds: 2
  # A run waits in the queue while the code server is restarted.
  max_user_code_failure_retries: 60
  user_code_failure_retry_delay: 5

# So that a slow tick of one sensor does not hold up the others.
sensors:
  use_threads: true
  num_workers: 4

# Only for runs that ask for it.
run_retries:
  enabled: true
  max_retries: 0

retention:
  sensor:
    purge_after_days: { skipped: 1, success: 7, failure: 30, started: 7 }
  schedule:
    purge_after_days: 30
  auto_materialize:
    purge_after_days: { skipped: 1, success: 7, failure: 30, started: 7 }
