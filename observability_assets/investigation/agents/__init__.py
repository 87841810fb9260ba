"""Asks a model for the cause, and lets through only what code has verified."""
