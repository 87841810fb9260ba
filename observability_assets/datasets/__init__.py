"""What a dataset declares, how it is built from that, and how it becomes a Dagster asset."""
