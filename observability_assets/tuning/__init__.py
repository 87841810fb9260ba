"""Tunes a small language model on a tenant's incidents."""
