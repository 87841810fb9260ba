"""Incidents: stretches of trouble, with ids that last."""
