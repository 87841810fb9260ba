"""Where the lake meets Dagster."""
