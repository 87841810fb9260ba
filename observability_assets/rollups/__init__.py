"""Spans, logs and metrics, summed up by the minute."""
