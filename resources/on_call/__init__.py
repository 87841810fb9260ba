"""Where on-call people are: Slack, PagerDuty and a tenant's own webhook."""
