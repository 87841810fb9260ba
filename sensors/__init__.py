"""Schedules and sensors. They decide when; they compute nothing."""
