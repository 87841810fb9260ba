"""Ingesting, verifying, repairing and expiring a home, and running its processes."""
