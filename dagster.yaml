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
    # The copy gets one run for each of the machine's cores.
    max_concurrent_runs: 2
