"""Keeps Slack and PagerDuty in step with each incident's answer."""
