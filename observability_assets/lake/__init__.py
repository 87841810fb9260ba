"""Landing files as segments, and compacting segments into hourly tables."""
